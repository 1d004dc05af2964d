/* Tracks and lists of numbers as text, which must mean the same in every format. */
#include "readings.h"
#include "target.h"

static Reading *
read_text (const char *text)
{
  return read_in_cuts ((OdmSpan){ text, strlen (text) }, strlen (text));
}

/* A good record comes first, so that the input is usable whatever the second holds. */
static void
compare_formats (const char *csv, const char *json)
{
  g_autoptr (Reading) cell = read_text (csv), string = read_text (json);
  g_assert_no_error (cell->error);
  assert_same_reading (cell, string);
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  /* Others would need quoting. The readers' own targets give them to the same parser. */
  for (gsize i = 0; i < size; i++)
    if (!g_ascii_isprint (data[i]) || data[i] == '"' || data[i] == '\\')
      return 0;
  g_autofree char *text = g_strndup (size > 0 ? (const char *) data : "", size);
  g_autofree char *csv = g_strdup_printf ("track,eta\n\"[[1,2]]\",1\n\"%s\",1\n", text);
  g_autofree char *json =
      g_strdup_printf ("[{\"track\":[[1,2]],\"eta\":1},{\"track\":\"%s\",\"eta\":1}]", text);
  compare_formats (csv, json);
  g_autofree char *csv_lists =
      g_strdup_printf ("lats,lons,eta\n[1],[2],1\n\"%s\",\"%s\",1\n", text, text);
  g_autofree char *json_lists = g_strdup_printf (
      "[{\"lats\":[1],\"lons\":[2],\"eta\":1},{\"lats\":\"%s\",\"lons\":\"%s\",\"eta\":1}]", text,
      text);
  compare_formats (csv_lists, json_lists);
  return 0;
}

/* Writes a day of the invented city to standard output.
 *
 *   citygen DAY TRIPS FORM SKEW
 *
 * FORM is giscup (a converted contest file: 18 keys, every id a float64, 4.4 KB a trip), lean (six
 * keys, integer ids, a departure time) or text (the contest's own). Day 1 is 2020-08-01. */
#include <msgpack.h>
#include <stdio.h>

#include "city.h"
#include "support/bytes.h"

#define JULY_31_2020 1596153600U
#define LINKS_A_CROSSING 18

typedef double (*LinkValue) (const CityTrip *trip, guint link);

static double
id_of (const CityTrip *trip, guint link)
{
  return trip->links[link].id;
}

static double
next_id_of (const CityTrip *trip, guint link)
{
  return trip->links[link + 1].id;
}

static double
time_of (const CityTrip *trip, guint link)
{
  return city_round (trip->links[link].seconds);
}

static double
ratio_of (const CityTrip *trip, guint link)
{
  return link == 0 || link == trip->n_links - 1 ? 0.5 : 1;
}

static guint
slice_of (const CityTrip *trip)
{
  return trip->second / 300;
}

static double
status_of (const CityTrip *trip, guint link)
{
  return (trip->links[link].id + slice_of (trip)) % 5;
}

static double
arrival_status_of (const CityTrip *trip, guint link)
{
  return (trip->links[link].id + slice_of (trip) + 1) % 5;
}

static double
crossing_time_of (const CityTrip *trip, guint link)
{
  return 5 + trip->links[link].place % 40;
}

static void
pack_key (msgpack_packer *packer, const char *key)
{
  msgpack_pack_str_with_body (packer, key, strlen (key));
}

static void
pack_float (msgpack_packer *packer, const char *key, double value)
{
  pack_key (packer, key);
  msgpack_pack_double (packer, value);
}

static void
pack_integer (msgpack_packer *packer, const char *key, guint64 value)
{
  pack_key (packer, key);
  msgpack_pack_uint64 (packer, value);
}

static void
pack_floats (msgpack_packer *packer, const char *key, const CityTrip *trip, guint step,
             LinkValue value)
{
  pack_key (packer, key);
  msgpack_pack_array (packer, trip->n_links / step);
  for (guint i = 0; i < trip->n_links / step; i++)
    msgpack_pack_double (packer, value (trip, i * step));
}

static void
write_giscup (msgpack_packer *packer, const CityTrip *trip)
{
  msgpack_pack_map (packer, 18);
  pack_float (packer, "order_id", (double) trip->order_id);
  pack_float (packer, "eta", trip->eta);
  pack_float (packer, "dist", trip->dist);
  pack_float (packer, "simple_eta", trip->simple_eta);
  pack_float (packer, "driver_id", (double) trip->driver_id);
  pack_float (packer, "slice_id", slice_of (trip));
  pack_floats (packer, "link_id", trip, 1, id_of);
  pack_floats (packer, "link_time", trip, 1, time_of);
  pack_floats (packer, "link_ratio", trip, 1, ratio_of);
  pack_floats (packer, "link_current_status", trip, 1, status_of);
  pack_floats (packer, "link_arrival_status", trip, 1, arrival_status_of);
  pack_floats (packer, "cross_start", trip, LINKS_A_CROSSING, id_of);
  pack_floats (packer, "cross_end", trip, LINKS_A_CROSSING, next_id_of);
  pack_floats (packer, "cross_time", trip, LINKS_A_CROSSING, crossing_time_of);
  pack_integer (packer, "lowtemp", 26);
  pack_integer (packer, "hightemp", 32);
  pack_integer (packer, "weekday", (trip->day + 4) % 7);
  pack_integer (packer, "weather", trip->day % 5);
}

static void
write_lean (msgpack_packer *packer, const CityTrip *trip)
{
  msgpack_pack_map (packer, 6);
  pack_integer (packer, "order_id", trip->order_id);
  pack_integer (packer, "depart", JULY_31_2020 + (guint64) trip->day * 86400 + trip->second);
  pack_integer (packer, "eta", (guint64) trip->eta);
  pack_float (packer, "dist", trip->dist);
  pack_integer (packer, "simple_eta", (guint64) trip->simple_eta);
  pack_key (packer, "link_id");
  msgpack_pack_array (packer, trip->n_links);
  for (guint i = 0; i < trip->n_links; i++)
    msgpack_pack_uint32 (packer, trip->links[i].id);
}

static void
write_text (msgpack_packer *packer, const CityTrip *trip)
{
  g_autoptr (GString) line = g_string_new (NULL);
  g_string_append_printf (line, "%" G_GUINT64_FORMAT " %.0f %.4f %.0f %" G_GUINT64_FORMAT " %u;;",
                          trip->order_id, trip->eta, trip->dist, trip->simple_eta, trip->driver_id,
                          slice_of (trip));
  for (guint i = 0; i < trip->n_links; i++)
    g_string_append_printf (line, "%s%u:%.4f,%.4f,%d,%d", i ? " " : "", trip->links[i].id,
                            time_of (trip, i), ratio_of (trip, i), (int) status_of (trip, i),
                            (int) arrival_status_of (trip, i));
  g_string_append (line, ";;");
  for (guint i = 0; i + LINKS_A_CROSSING <= trip->n_links; i += LINKS_A_CROSSING)
    g_string_append_printf (line, "%s%u_%u:%d", i ? " " : "", trip->links[i].id,
                            trip->links[i + 1].id, (int) crossing_time_of (trip, i));
  g_string_append_c (line, '\n');
  odm_bytes_append (packer->data, line->str, line->len);
}

static int
append (void *bytes, const char *data, size_t size)
{
  odm_bytes_append (bytes, data, size);
  return 0;
}

static gboolean
flush (OdmBytes *bytes)
{
  gboolean written =
      bytes->size == 0 || fwrite (bytes->data, 1, bytes->size, stdout) == bytes->size;
  bytes->size = 0;
  return written;
}

int
main (int argc, char **argv)
{
  static const char *const forms[] = { "giscup", "lean", "text", NULL };
  guint64 day, n_trips;
  if (argc != 5 || !g_ascii_string_to_unsigned (argv[1], 10, 1, 10000, &day, NULL)
      || !g_ascii_string_to_unsigned (argv[2], 10, 0, G_MAXUINT32, &n_trips, NULL)
      || !g_strv_contains (forms, argv[3])) {
    g_printerr ("usage: citygen DAY TRIPS giscup|lean|text SKEW > FILE\n");
    return 2;
  }
  void (*write_trip) (msgpack_packer *, const CityTrip *) =
      g_str_equal (argv[3], "giscup") ? write_giscup
      : g_str_equal (argv[3], "lean") ? write_lean
                                      : write_text;
  g_auto (OdmBytes) bytes = { 0 };
  msgpack_packer packer = { &bytes, append };
  if (write_trip != write_text)
    msgpack_pack_array (&packer, n_trips);

  City *city = city_new ((guint) day, g_ascii_strtod (argv[4], NULL));
  gboolean written = TRUE;
  for (guint64 i = 0; i < n_trips && written; i++) {
    CityTrip trip;
    city_make_trip (city, i, n_trips, &trip);
    write_trip (&packer, &trip);
    written = bytes.size < (1 << 18) || flush (&bytes);
  }
  city_free (city);
  return written && flush (&bytes) && fflush (stdout) == 0 ? 0 : 1;
}

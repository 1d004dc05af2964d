#include "read/dialect/suggest.h"

#include "read/records.h"

typedef struct {
  const OdmSchema *schema;
  guint32 found, guessed;
  const char *columns[ODM_MOST_FIELDS];
} Guesses;

/* The last fields have the narrowest patterns, so from_lat is taken before `origin` can have it. */
static void
guess_field (Guesses *guesses, const char *column)
{
  const OdmRecordType *type = guesses->schema->type;
  if (!type->other_names || !g_utf8_validate (column, -1, NULL)
      || odm_schema_find_key (guesses->schema, column, strlen (column)))
    return;
  for (guint field = type->n_fields; field-- > 0;) {
    const char *pattern = type->other_names[field].pattern;
    if (!pattern || !g_regex_match_simple (pattern, column, G_REGEX_CASELESS, 0))
      continue;
    if (!((guesses->found | guesses->guessed) >> field & 1)) {
      guesses->columns[field] = column;
      guesses->guessed |= 1U << field;
    }
    return;
  }
}

static char *
spell (const Guesses *guesses, guint32 fields)
{
  const char *pairs[2 * ODM_MOST_FIELDS + 1] = { 0 }, **next = pairs;
  ODM_FOR_BITS (field, fields) {
    *next++ = guesses->schema->type->fields[field].names[0];
    *next++ = guesses->columns[field];
  }
  return odm_spell_fields (pairs);
}

/* The first marker that can be completed, or else the one that has the most fields; or 0. */
static guint32
choose_marker (const Guesses *guesses)
{
  guint32 known = guesses->found | guesses->guessed, best = 0;
  for (gsize i = 0; i < ODM_MOST_MARKERS && guesses->schema->type->markers[i]; i++) {
    guint32 marker = guesses->schema->type->markers[i];
    if ((marker & ~known) == 0)
      return marker;
    if (__builtin_popcount (marker & known) > __builtin_popcount (best & known))
      best = marker;
  }
  return best;
}

char *
odm_suggest_fields (const OdmSchema *schema, const char *const *columns, guint32 found)
{
  const OdmRecordType *type = schema->type;
  Guesses guesses = { schema, .found = found };
  for (; *columns; columns++)
    guess_field (&guesses, *columns);
  guint32 marker = choose_marker (&guesses);
  GString *advice = g_string_new (NULL);
  g_string_printf (
      advice, "there is no column %s; ",
      type->fields[__builtin_ctz ((marker ? marker : *type->markers) & ~found)].names[0]);
  if (marker) {
    g_autofree char *fields =
        spell (&guesses, (marker & ~found) | (guesses.guessed & ~schema->markers));
    g_string_append_printf (advice, "%s %s",
                            guesses.guessed ? "perhaps it is read by" : "name it with", fields);
  }
  for (gsize i = 0; !marker && i < ODM_MOST_MARKERS && type->markers[i]; i++) {
    g_autofree char *fields = spell (&(Guesses){ .schema = schema }, type->markers[i]);
    g_string_append_printf (advice, "%s %s", i == 0 ? "name the columns with" : " or", fields);
  }
  return g_string_free (advice, FALSE);
}

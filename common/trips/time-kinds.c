#include "trips/time-kinds.h"

#include "batch/column-builder.h"
#include "support/settings.h"

#define CLOCK_TIMES "clock times without a zone"
#define INSTANTS "instants (Unix times, times with a zone, or now)"

const char *
odm_time_kinds_name (guint kinds)
{
  return (const char *const[]){ "none", "clock", "instant", "mixed" }[kinds];
}

static gboolean
ask_for_zone (const char *cause, GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "%s; say whose clocks those are, as in %s, or UTC if the Unix times were made "
                   "from them without a zone",
                   cause, ODM_ASSIGN ("timezone", "America/New_York"));
}

gboolean
odm_time_kinds_check (const char *what, guint kinds, GError **error)
{
  if (kinds != ODM_MIXED_TIMES)
    return TRUE;
  g_autofree char *cause =
      g_strdup_printf ("there are both " CLOCK_TIMES " and " INSTANTS " in %s", what);
  return ask_for_zone (cause, error);
}

gboolean
odm_time_kinds_check_pair (const char *one, guint kinds, const char *other, guint other_kinds,
                           GError **error)
{
  if ((kinds | other_kinds) != ODM_MIXED_TIMES)
    return TRUE;
  if (!odm_time_kinds_check (one, kinds, error)
      || !odm_time_kinds_check (other, other_kinds, error))
    return FALSE;
  g_autofree char *cause = g_strdup_printf (
      "there are " CLOCK_TIMES " in %s, and " INSTANTS " in %s",
      kinds == ODM_CLOCK_TIMES ? one : other, kinds == ODM_CLOCK_TIMES ? other : one);
  return ask_for_zone (cause, error);
}

gboolean
odm_time_guard_admit (OdmTimeGuard *guard, const OdmBatch *batch, GError **error)
{
  const OdmColumn *etas = guard->learns ? odm_batch_find_column (batch, "eta") : NULL;
  gboolean joins = etas && odm_column_has_any_value (etas);
  guint kinds = odm_batch_get_time_kinds (batch);
  if ((guard->compares || (joins && guard->is_saved))
      && !odm_time_kinds_check_pair ("the history", guard->kinds,
                                     guard->learns ? "the new trips" : "the queries", kinds, error))
    return FALSE;
  guard->kinds |= joins ? kinds : 0;
  return TRUE;
}

GBytes *
odm_trips_to_clock_times (const OdmBatch *trips, const OdmZone *zone)
{
  const OdmColumn *departs = odm_batch_find_column (trips, "depart");
  g_autoptr (OdmColumnBuilder) local = odm_column_builder_new (departs->name, departs->type);
  local->flags = departs->flags ^ ODM_MIXED_TIMES << ODM_COLUMN_TIMES_SHIFT;
  for (gsize row = 0; row < departs->length; row++)
    odm_column_builder_add_number (local,
                                   odm_zone_to_local (zone, odm_column_get_number (departs, row)));
  gsize n_columns = odm_batch_get_n_columns (trips);
  g_autofree OdmColumn *columns = g_new (OdmColumn, n_columns);
  for (gsize i = 0; i < n_columns; i++) {
    const OdmColumn *column = odm_batch_get_column (trips, i);
    columns[i] = column == departs ? odm_column_builder_view (local) : *column;
  }
  return odm_block_new (ODM_ROLE_PLAIN, "", departs->length, columns, n_columns);
}

#include "town.h"

#include <math.h>

#include "batch/batch.h"
#include "scratch.h"

static void
drive_clear (gpointer drive)
{
  g_free (((Drive *) drive)->links);
}

static double
roll_normal (GRand *dice)
{
  return sqrt (-2 * log (1 - g_rand_double (dice))) * cos (2 * G_PI * g_rand_double (dice));
}

static Drive
invent_drive (GRand *dice, double depart)
{
  Drive drive = { .n_links = (gsize) g_rand_int_range (dice, 2, 25), .depart = depart };
  drive.links = g_new (gint64, drive.n_links);
  int place = g_rand_int_range (dice, 0, TOWN_LINKS);
  double seconds = 0;
  for (gsize i = 0; i < drive.n_links; i++) {
    /* Ids as large as hashed names, and link 0. */
    drive.links[i] = (gint64) ((guint64) place * 0x9e3779b97f4a7c15U);
    seconds += place % 40 < 10 ? 60 : 15;
    place = (place + g_rand_int_range (dice, 1, 3)) % TOWN_LINKS;
  }
  double hour = fmod (depart, 86400) / 3600;
  drive.eta = seconds * (hour >= 7 && hour < 10 ? 1.5 : 1) * exp (TOWN_NOISE * roll_normal (dice));
  drive.dist = (double) drive.n_links * g_rand_double_range (dice, 180, 220);
  drive.simple_eta = drive.dist / 8;
  return drive;
}

Drives *
drives_new (guint week, guint count)
{
  g_autoptr (GRand) dice = g_rand_new_with_seed (week);
  Drives *drives = g_array_new (FALSE, FALSE, sizeof (Drive));
  g_array_set_clear_func (drives, drive_clear);
  for (guint i = 0; i < count; i++) {
    Drive drive = invent_drive (dice, FIRST_MONDAY + floor (604800 * (week + (i + 0.5) / count)));
    g_array_append_val (drives, drive);
  }
  return drives;
}

static void
add_numbers (OdmBlockBuilder *builder, const char *name, const Drive *drives, gsize count,
             gsize offset)
{
  g_autofree double *numbers = g_new (double, count + 1);
  g_autofree gboolean *has_number = g_new (gboolean, count + 1);
  for (gsize i = 0; i < count; i++) {
    numbers[i] = G_STRUCT_MEMBER (double, &drives[i], offset);
    has_number[i] = !isnan (numbers[i]);
  }
  odm_block_builder_add_float64s (builder, name, numbers, has_number);
}

GBytes *
drives_to_block (const Drives *drives, gsize first, gsize count)
{
  const Drive *some = count > 0 ? drive_at (drives, first) : NULL;
  g_autoptr (OdmBlockBuilder) builder = odm_block_builder_new (count);
  g_autofree const gint64 **routes = g_new (const gint64 *, count + 1);
  g_autofree gsize *lengths = g_new (gsize, count + 1);
  for (gsize i = 0; i < count; i++) {
    routes[i] = some[i].n_links > 0 ? some[i].links : NULL;
    lengths[i] = some[i].n_links;
  }
  odm_block_builder_add_int64_lists (builder, "link_id", routes, lengths);
  add_numbers (builder, "eta", some, count, offsetof (Drive, eta));
  add_numbers (builder, "depart", some, count, offsetof (Drive, depart));
  add_numbers (builder, "dist", some, count, offsetof (Drive, dist));
  add_numbers (builder, "simple_eta", some, count, offsetof (Drive, simple_eta));
  return odm_block_builder_finish (builder);
}

OdmTrainer *
trainer_of (const Drives *drives, OdmSettings settings, gsize batch_size)
{
  OdmTrainer *trainer = odm_trainer_new (&settings, NULL);
  for (gsize first = 0; first < drives->len; first += batch_size) {
    g_autoptr (GBytes) block =
        drives_to_block (drives, first, MIN (batch_size, drives->len - first));
    g_autoptr (OdmBatch) batch = odm_batch_new_from_block (block, NULL);
    g_assert_true (odm_trainer_add (trainer, batch, NULL));
  }
  return trainer;
}

OdmModel *
model_of (const Drives *drives)
{
  g_autoptr (OdmTrainer) trainer = trainer_of (drives, (OdmSettings){ 0 }, 1000);
  g_autoptr (GError) error = NULL;
  OdmModel *model = odm_trainer_fit (trainer, NULL, &error);
  g_assert_no_error (error);
  return model;
}

const char *
save_model (const OdmModel *model)
{
  const char *path = scratch_path ("town.model");
  g_autoptr (OdmOutput) output = odm_output_new (path, ODM_OUTPUT_ATOMIC, NULL);
  g_assert_true (odm_model_save (model, output, NULL, NULL));
  return path;
}

OdmEstimate *
estimate_drives (const OdmModel *model, const Drives *drives, gsize batch_size)
{
  OdmEstimate *estimates = g_new0 (OdmEstimate, drives->len);
  for (gsize first = 0; first < drives->len; first += batch_size) {
    g_autoptr (GBytes) block =
        drives_to_block (drives, first, MIN (batch_size, drives->len - first));
    g_autoptr (OdmBatch) batch = odm_batch_new_from_block (block, NULL);
    OdmDepartures departures;
    g_assert_true (odm_departures_init (&departures, batch, NULL, NULL));
    for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++) {
      OdmDeparture departure = odm_departures_get (&departures, row, ODM_ENDS_LINKS, NULL);
      OdmLogTimes answer;
      odm_model_estimate (model, &departure, 1, &answer, &(OdmModelFit){ 0 });
      estimates[first + row] =
          (OdmEstimate){ isnan (answer.baseline) ? ODM_BASIS_NONE : ODM_BASIS_MODEL,
                         .seconds = odm_log_to_seconds (answer.times[ODM_TIME_ESTIMATE]),
                         .p10 = odm_log_to_seconds (answer.times[ODM_TIME_P10]),
                         .p90 = odm_log_to_seconds (answer.times[ODM_TIME_P90]) };
    }
  }
  for (gsize i = 0; i < drives->len; i++) {
    const OdmEstimate *answer = &estimates[i];
    gboolean has_route = drive_at (drives, i)->n_links > 0;
    g_assert_cmpint (answer->basis, ==, has_route ? ODM_BASIS_MODEL : ODM_BASIS_NONE);
    g_assert_true (has_route
                       ? 0 < answer->p10 && answer->p10 <= answer->seconds
                             && answer->seconds <= answer->p90 && isfinite (answer->p90)
                       : isnan (answer->seconds) && isnan (answer->p10) && isnan (answer->p90));
  }
  return estimates;
}

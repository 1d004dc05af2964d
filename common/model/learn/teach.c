/* Follows a course on the CPU. While the members learn one round's tiles, other threads encode the
 * next round's. */
#include "model/engine/cpu.h"
#include "model/learn/course.h"
#include "model/tile.h"

/* Of a member, unless one step takes more. After a round it reports, and can be cancelled. */
#define TILES_A_ROUND 32

/* Fewer tiles are not worth waking other threads for. */
#define FEWEST_SHARED_TILES 4

typedef struct {
  const OdmCourse *course;
  OdmPool *step_pool; /* NULL unless a member's step is shared among threads */
  OdmLearner *learners[ODM_MOST_MEMBERS];
  guint64 round;
  gsize n_steps, n_tiles; /* of a member's round */
  OdmTile *tiles;         /* for each of two rounds, member and tile */
  OdmSamples *samples;    /* of those */
} Class;

static ODM_HOT void
encode_tile (const OdmCourse *course, guint member, guint64 first, OdmTile *tile)
{
  const OdmExample **each = course->examples.each;
  gsize numbers[ODM_TILE];
  for (gsize i = 0; i < ODM_TILE; i++) {
    numbers[i] = odm_course_find_example (course, member, first + i);
    odm_prefetch ((gconstpointer) &each[numbers[i]]);
  }
  for (gsize i = 0; i < 6; i++)
    odm_prefetch_bytes (each[numbers[i]], sizeof **each);
  tile->samples.count = 0;
  for (gsize i = 0; i < ODM_TILE; i++) {
    const OdmExample *example = each[numbers[i]], *soon = each[numbers[MIN (i + 1, ODM_TILE - 1)]];
    odm_prefetch_bytes (each[numbers[MIN (i + 6, ODM_TILE - 1)]], sizeof *soon);
    odm_prefetch_bytes (soon->departure.links,
                        MIN (soon->departure.n_links, 128) * sizeof (gint64));
    odm_prefetch_bytes (soon->fixes, MIN (soon->n_fixes, 16) * sizeof *soon->fixes);
    odm_prefetch (soon->departure.values);
    OdmSheet sheet = odm_tile_start_sample (tile, course->model, example->departure.n_links);
    tile->samples.goals[i] =
        odm_course_show (course, member, first + i, numbers[i], *example, &sheet);
    odm_tile_end_sample (tile, &sheet);
  }
}

/* The first tasks learn the round before, and the others encode this one. */
static gboolean
work (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Class *class = data;
  const OdmCourse *course = class->course;
  gsize n_members = course->hyper.n_members, n_all = n_members * class->n_tiles;
  if (task >= n_members) {
    gsize i = task - n_members, at = class->round % 2 * n_all + i;
    guint64 tile = class->round * class->n_tiles + i % class->n_tiles;
    if (tile < course->n_steps * course->hyper.n_tiles) {
      OdmTile own = class->tiles[at]; /* whose neighbours other threads write */
      encode_tile (course, (guint) (i / class->n_tiles), tile * ODM_TILE, &own);
      class->tiles[at] = own;
      class->samples[at] = own.samples;
    }
    return TRUE;
  }
  const OdmSamples *tiles = &class->samples[(class->round + 1) % 2 * n_all + task * class->n_tiles];
  guint64 end = MIN (class->round * class->n_steps, course->n_steps);
  for (guint64 step = (MAX (class->round, 1) - 1) * class->n_steps; step < end; step++) {
    odm_learner_step (class->learners[task], *odm_engine_list_routines (), tiles,
                      odm_course_get_step (course, step), class->step_pool);
    tiles += course->hyper.n_tiles;
  }
  return TRUE;
}

static gboolean
run_rounds (Class *class, const OdmTeacher *teacher, GError **error)
{
  const OdmCourse *course = class->course;
  const OdmNetwork *network = &course->model->network;
  for (guint member = 0; member < network->n_members; member++)
    if (!(class->learners[member] =
              odm_learner_new (network, member, course->rules, course->hyper.n_tiles, error)))
      return FALSE;
  for (; class->round * class->n_steps < course->n_steps + class->n_steps; class->round++)
    if (!odm_check_memory (0, error)
        || !odm_pool_run (teacher->pool, network->n_members * (1 + class->n_tiles), work, class,
                          NULL, error)
        || !odm_teacher_report (teacher, course, class->round * class->n_steps, error))
      return FALSE;
  for (guint member = 0; member < network->n_members; member++)
    odm_learner_export (class->learners[member]);
  return TRUE;
}

gboolean
odm_course_teach_on_cpu (const OdmCourse *course, const OdmTeacher *teacher, GError **error)
{
  const OdmHyperparameters *hyper = &course->hyper;
  gboolean shares_steps = hyper->n_tiles >= FEWEST_SHARED_TILES
                          && odm_pool_get_threads (teacher->pool) > 2 * hyper->n_members;
  Class class = { course, shares_steps ? teacher->pool : NULL,
                  .n_steps = MAX (TILES_A_ROUND / hyper->n_tiles, 1) };
  class.n_tiles = class.n_steps * hyper->n_tiles;
  gsize n_all = 2 * class.n_tiles * hyper->n_members;
  class.tiles = g_new0 (OdmTile, n_all);
  class.samples = g_new0 (OdmSamples, n_all);
  gboolean is_well = run_rounds (&class, teacher, error);
  for (guint member = 0; member < hyper->n_members; member++)
    g_clear_pointer (&class.learners[member], odm_learner_free);
  for (gsize i = 0; i < n_all; i++)
    odm_tile_clear (&class.tiles[i]);
  g_free (class.tiles);
  g_free (class.samples);
  return is_well;
}

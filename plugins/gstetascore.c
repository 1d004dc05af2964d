/**
 * SECTION:element-etascore
 *
 * Passes rows on, and compares their estimates with the times that the trips really took.
 *
 * |[
 * gst-launch-1.0 msgpacksrc location=today.msgpack ! etareduce model=city.model ! etascore !
 * fakesink
 * ]|
 */
#include <gst/base/gstbasetransform.h>

#include "elements.h"
#include "estimate/scorer.h"

G_DECLARE_FINAL_TYPE (GstEtaScore, gst_eta_score, GST, ETA_SCORE, GstBaseTransform)

struct _GstEtaScore {
  GstBaseTransform parent;
  OdmScorer *scorer; /* the object lock protects it; it outlasts the stream, for `stats` */
  GstOdmInputs inputs;
  gboolean has_failed;
};

G_DEFINE_TYPE (GstEtaScore, gst_eta_score, GST_TYPE_BASE_TRANSFORM)

static void
get_scores (GstEtaScore *self, OdmScores *scores)
{
  GST_OBJECT_LOCK (self);
  odm_scorer_get_scores (self->scorer, scores);
  GST_OBJECT_UNLOCK (self);
}

static GstStructure *
new_score (const char *name, const OdmScore *score)
{
  /* clang-format off */
  return gst_structure_new (name,
      "group", G_TYPE_STRING, score->group,
      "rows", G_TYPE_UINT64, score->rows,
      "trips", G_TYPE_UINT64, score->estimate.trips,
      "distrusted-trips", G_TYPE_UINT64, score->distrusted,
      "mape", G_TYPE_DOUBLE, score->estimate.mape,
      "mae", G_TYPE_DOUBLE, score->estimate.mae,
      "rmse", G_TYPE_DOUBLE, score->estimate.rmse,
      "bias", G_TYPE_DOUBLE, score->estimate.bias,
      "interval-trips", G_TYPE_UINT64, score->interval_trips,
      "coverage", G_TYPE_DOUBLE, score->coverage,
      "width", G_TYPE_DOUBLE, score->width,
      "simple-trips", G_TYPE_UINT64, score->simple_eta.trips,
      "simple-mape", G_TYPE_DOUBLE, score->simple_eta.mape,
      "simple-mae", G_TYPE_DOUBLE, score->simple_eta.mae,
      "simple-rmse", G_TYPE_DOUBLE, score->simple_eta.rmse,
      "simple-bias", G_TYPE_DOUBLE, score->simple_eta.bias,
      NULL);
  /* clang-format on */
}

static void
set_groups (GstStructure *stats, const char *field, const OdmScore *scores, guint count)
{
  GValue groups = G_VALUE_INIT;
  gst_value_array_init (&groups, count);
  for (guint i = 0; i < count; i++) {
    if (scores[i].rows == 0)
      continue;
    GValue group = G_VALUE_INIT;
    g_value_take_boxed (g_value_init (&group, GST_TYPE_STRUCTURE), new_score ("score", &scores[i]));
    gst_value_array_append_and_take_value (&groups, &group);
  }
  gst_structure_take_value (stats, field, &groups);
}

static GstStructure *
new_stats (const OdmScores *scores)
{
  GstStructure *stats = new_score ("odmatch-scores", &scores->all);
  set_groups (stats, "by-basis", scores->by_basis, ODM_N_BASES);
  set_groups (stats, "by-hour", scores->by_hour, ODM_N_HOURS);
  set_groups (stats, "by-length", scores->by_length, ODM_N_LENGTHS);
  return stats;
}

static GstStructure *
get_stats (gpointer element)
{
  OdmScores scores;
  get_scores (element, &scores);
  return new_stats (&scores);
}

/* ---- Streaming ---- */

static void
post_scores (GstEtaScore *self)
{
  OdmScores scores;
  get_scores (self, &scores);
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings (self);
  odm_scorer_warn (self->scorer, &settings->listener);
  g_autofree char *table = odm_scores_to_table (&scores);
  gst_odm_post_info (self, "Scores", table);
  gst_element_post_message (GST_ELEMENT (self),
                            gst_message_new_element (GST_OBJECT (self), new_stats (&scores)));
}

static gboolean
score (GstEtaScore *self, GstBuffer *buffer, GError **error)
{
  g_auto (GstOdmMapping) mapping;
  if (!gst_odm_mapping_open (&mapping, buffer, error))
    return FALSE;
  GST_OBJECT_LOCK (self);
  gboolean scored = odm_scorer_add (self->scorer, mapping.batch, NULL, error);
  GST_OBJECT_UNLOCK (self);
  return scored;
}

static GstFlowReturn
transform_ip (GstBaseTransform *base, GstBuffer *buffer)
{
  GstEtaScore *self = GST_ETA_SCORE (base);
  g_autoptr (GError) error = NULL;
  if (score (self, buffer, &error))
    return GST_FLOW_OK;
  self->has_failed = TRUE;
  gst_odm_push_input_state (GST_BASE_TRANSFORM_SRC_PAD (base), GST_ODM_INPUT_FAILED);
  return gst_odm_fail_stream (base, GST_BASE_TRANSFORM_SINK_PAD (base), error);
}

/* An interrupt is the only end that a live stream has, so it gets its scores; an error does not. */
static gboolean
handle_event (GstBaseTransform *base, GstEvent *event)
{
  GstEtaScore *self = GST_ETA_SCORE (base);
  if (GST_EVENT_IS_SERIALIZED (event))
    gst_odm_inputs_hear (&self->inputs, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && !self->has_failed
      && gst_odm_inputs_get_state (&self->inputs) != GST_ODM_INPUT_FAILED)
    post_scores (self);
  return GST_BASE_TRANSFORM_CLASS (gst_eta_score_parent_class)->sink_event (base, event);
}

static gboolean
handle_query (GstBaseTransform *base, GstPadDirection direction, GstQuery *query)
{
  gst_odm_needs_answer (query, base, odm_needs_add);
  return GST_BASE_TRANSFORM_CLASS (gst_eta_score_parent_class)->query (base, direction, query);
}

/* ---- Starting and stopping ---- */

static gboolean
start (GstBaseTransform *base)
{
  GstEtaScore *self = GST_ETA_SCORE (base);
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings_with_timezone (self);
  g_autoptr (GError) error = NULL;
  OdmScorer *scorer = odm_scorer_new (settings, &error);
  if (!scorer) {
    gst_odm_post_error (self, error);
    return FALSE;
  }
  GST_OBJECT_LOCK (self);
  odm_scorer_free (self->scorer);
  self->scorer = scorer;
  GST_OBJECT_UNLOCK (self);
  self->has_failed = FALSE;
  return TRUE;
}

static gboolean
stop (GstBaseTransform *base)
{
  gst_odm_inputs_clear (&GST_ETA_SCORE (base)->inputs);
  return TRUE;
}

/* ---- The object ---- */

static void
finalize (GObject *object)
{
  odm_scorer_free (GST_ETA_SCORE (object)->scorer);
  G_OBJECT_CLASS (gst_eta_score_parent_class)->finalize (object);
}

static void
gst_eta_score_class_init (GstEtaScoreClass *klass)
{
  gst_odm_describe_class (klass, "Travel time scorer", "Filter/Analyzer",
                          "Compares estimates with the times that trips really took");
  gst_odm_add_pad_template (klass, GST_PAD_SINK);
  gst_odm_add_pad_template (klass, GST_PAD_SRC);

  G_OBJECT_CLASS (klass)->finalize = finalize;
  gst_odm_install_settings (klass, ODM_FOR_ETASCORE);
  gst_odm_install_stats (klass, "The errors so far, overall and by group", get_stats);

  GstBaseTransformClass *base_class = GST_BASE_TRANSFORM_CLASS (klass);
  base_class->start = start;
  base_class->stop = stop;
  base_class->transform_ip = transform_ip;
  base_class->sink_event = handle_event;
  base_class->query = handle_query;
}

static void
gst_eta_score_init (GstEtaScore *self)
{
  self->scorer = odm_scorer_new (&(OdmSettings){ 0 }, NULL);
  gst_base_transform_set_passthrough (GST_BASE_TRANSFORM (self), TRUE);
}

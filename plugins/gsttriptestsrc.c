/**
 * SECTION:element-triptestsrc
 *
 * Invents trips, for demos and for load.
 *
 * |[
 * gst-launch-1.0 triptestsrc trips=100000 seed=1 ! msgpacksink location=history.msgpack
 * ]|
 */
#include "base/source.h"
#include "elements.h"
#include "support/cancel.h"
#include "trips/synthetic.h"

#define BATCH_TRIPS 8192

G_DECLARE_FINAL_TYPE (GstTripTestSrc, gst_trip_test_src, GST, TRIP_TEST_SRC, GstOdmSource)

struct _GstTripTestSrc {
  GstOdmSource parent;
  OdmSettings *settings;
  OdmGenerator *generator;
  guint64 n_made;
  gint64 start_time; /* 0 until the first trip */
};

G_DEFINE_TYPE (GstTripTestSrc, gst_trip_test_src, GST_TYPE_ODM_SOURCE)

/* ---- Streaming ---- */

/* Waits until a trip is due, and returns how many are; 0 if it is cancelled. */
static guint64
wait_for_trips (GstTripTestSrc *self, OdmCancel *cancel, GError **error)
{
  if (self->settings->rate == 0)
    return BATCH_TRIPS;
  if (self->start_time == 0)
    self->start_time = g_get_monotonic_time ();
  for (;;) {
    double elapsed = (double) (g_get_monotonic_time () - self->start_time) / G_USEC_PER_SEC;
    double ahead = elapsed * self->settings->rate - (double) self->n_made;
    if (ahead >= 0)
      return (guint64) MIN (ahead + 1, BATCH_TRIPS);
    if (!odm_sleep (-ahead / self->settings->rate, cancel, error))
      return 0;
  }
}

static gboolean
invent_block (GstOdmSource *source, GBytes **block, OdmCancel *cancel, GError **error)
{
  GstTripTestSrc *self = GST_TRIP_TEST_SRC (source);
  guint64 n_left =
      self->settings->trips < 0 ? G_MAXUINT64 : (guint64) self->settings->trips - self->n_made;
  if (n_left == 0)
    return TRUE;
  guint64 n_due = wait_for_trips (self, cancel, error);
  if (n_due == 0)
    return FALSE;
  *block = odm_generator_next (self->generator, MIN (n_due, n_left));
  self->n_made += MIN (n_due, n_left);
  return TRUE;
}

/* ---- Starting and stopping ---- */

static gboolean
open_city (GstOdmSource *source, G_GNUC_UNUSED const GPtrArray **files, GError **error)
{
  GstTripTestSrc *self = GST_TRIP_TEST_SRC (source);
  self->settings = gst_odm_copy_settings (self);
  if (!odm_settings_check (self->settings, ODM_FOR_TRIPTESTSRC, error))
    return FALSE;
  self->generator = odm_generator_new ((guint32) self->settings->seed, self->settings->ends);
  self->n_made = 0;
  self->start_time = 0;
  return TRUE;
}

static void
close_city (GstOdmSource *source)
{
  g_clear_pointer (&GST_TRIP_TEST_SRC (source)->generator, odm_generator_free);
  g_clear_pointer (&GST_TRIP_TEST_SRC (source)->settings, odm_settings_free);
}

/* ---- The object ---- */

/* The base class needs is-live before the element starts. */
static void
notify (GObject *object, G_GNUC_UNUSED GParamSpec *pspec)
{
  g_autoptr (OdmSettings) settings = gst_odm_copy_settings (object);
  gst_base_src_set_live (GST_BASE_SRC (object), settings->is_live);
}

static void
gst_trip_test_src_class_init (GstTripTestSrcClass *klass)
{
  gst_odm_describe_class (klass, "Trip test source", "Source",
                          "Invents trips in a small grid city");

  gst_odm_add_pad_template (klass, GST_PAD_SRC);
  gst_odm_install_settings (klass, ODM_FOR_TRIPTESTSRC);
  G_OBJECT_CLASS (klass)->notify = notify;

  GST_ODM_SOURCE_CLASS (klass)->open = open_city;
  GST_ODM_SOURCE_CLASS (klass)->close = close_city;
  GST_ODM_SOURCE_CLASS (klass)->read = invent_block;
}

static void
gst_trip_test_src_init (G_GNUC_UNUSED GstTripTestSrc *self)
{
}

#include "cut/trip-queue.h"

#include "read/value.h"
#include "support/digits.h"
#include "trips/ends.h"
#include "trips/schema.h"

enum {
  ORDER_ID,
  VEHICLE,
  DEPART,
  ETA,
  DIST,
  TRACK,
  TIMES,
  DRIVEN,
  POINTS,
};

/* Its track and times follow it, and then the text of its vehicle's id. */
typedef struct {
  OdmCutTrip trip;
  OdmId vehicle;
  guint64 number;
} Waiting;

struct OdmTripQueue {
  GSequence *waiting;
  double first_depart; /* of those */
  guint64 n_added;
  OdmColumnBuilder *table;
  GString *name;
};

static OdmColumnBuilder *
get_column (const OdmTripQueue *queue, guint place)
{
  return odm_column_builder_get_child (queue->table, place);
}

OdmTripQueue *
odm_trip_queue_new (void)
{
  OdmColumnBuilder *table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  OdmTripQueue *queue = g_new (OdmTripQueue, 1);
  *queue = (OdmTripQueue){ g_sequence_new (g_free), INFINITY, 0, table, g_string_new (NULL) };
  odm_column_builder_add_child (table, "order_id", ODM_TYPE_ID);
  odm_column_builder_add_child (table, "vehicle", ODM_TYPE_ID);
  odm_column_builder_add_child (table, "depart", ODM_TYPE_FLOAT64);
  odm_column_builder_add_child (table, "eta", ODM_TYPE_FLOAT64);
  odm_column_builder_add_child (table, "dist", ODM_TYPE_FLOAT64);
  odm_tracks_add_column (table);
  odm_column_builder_add_child (odm_column_builder_add_child (table, "times", ODM_TYPE_LIST),
                                "item", ODM_TYPE_FLOAT64);
  odm_column_builder_add_child (table, "driven", ODM_TYPE_FLOAT64);
  for (guint place = VEHICLE; place <= DRIVEN; place++)
    get_column (queue, place)->flags = ODM_COLUMN_FIELD;
  for (guint field = ODM_FIELD_ORIGIN_LAT; field <= ODM_FIELD_DESTINATION_LON; field++)
    odm_column_builder_add_child (table, odm_field_name (field), ODM_TYPE_FLOAT64);
  return queue;
}

void
odm_trip_queue_free (OdmTripQueue *queue)
{
  g_sequence_free (queue->waiting);
  odm_column_builder_free (queue->table);
  g_string_free (queue->name, TRUE);
  g_free (queue);
}

static int
compare_waiting (gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
  const Waiting *one = a, *other = b;
  if (one->trip.depart != other->trip.depart)
    return one->trip.depart < other->trip.depart ? -1 : 1;
  return one->number < other->number ? -1 : 1;
}

void
odm_trip_queue_add (const OdmCutTrip *trip, gpointer data)
{
  OdmTripQueue *queue = data;
  const OdmId *id = &trip->vehicle->id;
  gsize count = trip->n_points;
  Waiting *waiting = g_malloc (sizeof *waiting + 3 * count * sizeof (double) + id->text_size);
  double *numbers = (double *) (waiting + 1);
  *waiting = (Waiting){ *trip, *id, queue->n_added++ };
  waiting->trip.track = memcpy (numbers, trip->track, 2 * count * sizeof *numbers);
  waiting->trip.times = memcpy (numbers + 2 * count, trip->times, count * sizeof *numbers);
  waiting->vehicle.text = memcpy (numbers + 3 * count, id->text, id->text_size);
  g_sequence_insert_sorted (queue->waiting, waiting, compare_waiting, NULL);
  queue->first_depart = MIN (queue->first_depart, trip->depart);
}

/* Like 12@1211018405. Unlike a count, it is the same in every run, and in no other log. */
static OdmId
make_id (GString *name, const OdmId *vehicle, double depart)
{
  char digits[ODM_LONGEST_DIGITS];
  if (vehicle->form == ODM_ID_STRING)
    g_string_append_len (g_string_truncate (name, 0), vehicle->text, (gssize) vehicle->text_size);
  else if (vehicle->form == ODM_ID_UNSIGNED)
    g_string_printf (name, "%" G_GUINT64_FORMAT, (guint64) vehicle->key);
  else
    g_string_printf (name, "%" G_GINT64_FORMAT, vehicle->key);
  g_string_append_c (name, '@');
  g_string_append_len (name, digits, odm_print_digits (digits, depart) - digits);
  OdmId id;
  odm_value_to_id (&(OdmValue){ ODM_VALUE_STRING, .text = name->str, .size = name->len }, &id);
  return id;
}

static void
add_row (OdmTripQueue *queue, const Waiting *waiting)
{
  const OdmCutTrip *trip = &waiting->trip;
  const double *last = trip->track + 2 * (trip->n_points - 1);
  const double points[] = { trip->track[1], trip->track[0], last[1], last[0] };
  OdmId id = make_id (queue->name, &waiting->vehicle, trip->depart);
  odm_column_builder_add_id (get_column (queue, ORDER_ID), &id);
  odm_column_builder_add_id (get_column (queue, VEHICLE), &waiting->vehicle);
  odm_column_builder_add_float64 (get_column (queue, DEPART), trip->depart);
  odm_column_builder_add_float64 (get_column (queue, ETA), trip->eta);
  odm_column_builder_add_float64 (get_column (queue, DIST), trip->dist);
  odm_tracks_add (get_column (queue, TRACK), trip->track, trip->n_points);
  odm_column_builder_add_numbers (odm_column_builder_get_child (get_column (queue, TIMES), 0),
                                  trip->times, trip->n_points);
  odm_column_builder_end_row (get_column (queue, TIMES));
  odm_column_builder_add_float64 (get_column (queue, DRIVEN), trip->dist);
  for (guint i = 0; i < G_N_ELEMENTS (points); i++)
    odm_column_builder_add_float64 (get_column (queue, POINTS + i), points[i]);
  queue->table->length++;
}

void
odm_trip_queue_release (OdmTripQueue *queue, double time)
{
  while (queue->first_depart < time) {
    GSequenceIter *first = g_sequence_get_begin_iter (queue->waiting),
                  *next = g_sequence_iter_next (first);
    add_row (queue, g_sequence_get (first));
    g_sequence_remove (first);
    queue->first_depart = g_sequence_iter_is_end (next)
                              ? INFINITY
                              : ((const Waiting *) g_sequence_get (next))->trip.depart;
  }
}

gsize
odm_trip_queue_count_rows (const OdmTripQueue *queue)
{
  return queue->table->length;
}

GBytes *
odm_trip_queue_take (OdmTripQueue *queue, guint time_kinds)
{
  get_column (queue, DEPART)->flags |= time_kinds << ODM_COLUMN_TIMES_SHIFT;
  GBytes *block = odm_column_builder_to_block (queue->table, queue->table->length);
  odm_column_builder_reset (queue->table);
  return block;
}

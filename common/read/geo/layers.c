#include "read/geo/layers.h"

#include "io/geo-loader.h"
#include "read/geo/kinds.h"
#include "trips/fixes.h"
#include "trips/schema.h"

/* Holds the first feature of nearly any GeoJSON. */
#define HEAD_SIZE ((gsize) 4 << 20)

#define SHORT_NAME 10
#define SHORT_STEM 8 /* before the number of a name that is taken */

struct OdmGeoTable {
  const OdmGeoLibrary *library;
  const OdmSchema *schema;
  GPtrArray *layers, *chosen;
};

void
odm_geo_table_free (OdmGeoTable *table)
{
  g_ptr_array_unref (table->chosen);
  g_clear_pointer (&table->layers, g_ptr_array_unref);
  g_free (table);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmGeoTable, odm_geo_table_free)

/* ---- Names ---- */

static const OdmKey *
find_key (const OdmSchema *schema, const char *name)
{
  return odm_schema_find_key (schema, name, strlen (name));
}

/* Of all columns but one, which may be NULL. */
static guint32
find_fields (const OdmArrowSchema *types, const OdmSchema *schema, const char *left_out)
{
  guint32 fields = 0;
  for (gint64 i = 0; i < types->n_children; i++) {
    const OdmKey *key = find_key (schema, types->children[i]->name);
    fields |= key && g_strcmp0 (types->children[i]->name, left_out) != 0 ? 1U << key->field : 0;
  }
  return fields;
}

/* The one field, of those that are missing, that has a name that starts so; or a kept column. A
 * time may have two columns. trip_dista may have lost any unit, and is left alone. */
static const char *
complete_name (const char *start, guint32 present, const OdmSchema *schema)
{
  for (char **kept = schema->kept; kept && *kept; kept++)
    if (g_ascii_strncasecmp (*kept, start, SHORT_NAME) == 0)
      return *kept;
  const OdmKey *found = NULL;
  for (const OdmKey *key = schema->keys; key < schema->keys + schema->n_keys; key++) {
    if (g_ascii_strncasecmp (key->name, start, SHORT_NAME) != 0)
      continue;
    if (key->name == schema->choices[key->field])
      return key->name;
    if ((found && found->field != key->field)
        || (key->loose_size > 0 && schema->type->fields[key->field].flags & ODM_IN_METRES))
      return NULL;
    found = found ? found : key;
  }
  return found && !((present & ~schema->times) >> found->field & 1) ? found->name : NULL;
}

/* destination, destination_lat and destination_lon all become destinatio, and then destinat_1 and
 * destinat_2. They are taken to stand in the same order as the origin's columns. */
static void
restore_destinations (OdmArrowSchema *types, const OdmSchema *schema)
{
  GQueue fields = G_QUEUE_INIT, columns = G_QUEUE_INIT;
  for (gint64 i = 0; i < types->n_children; i++) {
    const char *name = types->children[i]->name;
    const OdmKey *key = find_key (schema, name);
    if (key && key->field == ODM_FIELD_ORIGIN)
      g_queue_push_tail (&fields, GUINT_TO_POINTER (ODM_FIELD_DESTINATION));
    else if (key && (key->field == ODM_FIELD_ORIGIN_LAT || key->field == ODM_FIELD_ORIGIN_LON))
      g_queue_push_tail (&fields, GUINT_TO_POINTER (key->field + 2));
    else if (!key && strlen (name) == SHORT_NAME
             && g_ascii_strncasecmp (name, "destinat", SHORT_STEM) == 0)
      g_queue_push_tail (&columns, types->children[i]);
  }
  while (fields.length == columns.length && fields.length > 0)
    ((OdmArrowSchema *) g_queue_pop_head (&columns))->name =
        odm_field_name (GPOINTER_TO_UINT (g_queue_pop_head (&fields)));
  g_queue_clear (&fields);
  g_queue_clear (&columns);
}

/* Whether a column of the same type holds the other coordinate, and none could be this one too, as
 * dropoff__1 could beside dropoff_lo. */
static gboolean
completes_point (const OdmArrowSchema *column, const OdmKey *key, const OdmArrowSchema *types,
                 const OdmSchema *schema)
{
  guint other_field =
      schema->type->fields[key->field].flags & ODM_IS_LATITUDE ? key->field + 1 : key->field - 1;
  gboolean has_other = FALSE;
  for (gint64 i = 0; i < types->n_children; i++) {
    const OdmArrowSchema *other = types->children[i];
    const OdmKey *its = find_key (schema, other->name);
    if (*other->format != *column->format)
      continue;
    if (g_ascii_strncasecmp (other->name, column->name, SHORT_STEM) == 0
        && other->name[SHORT_STEM] == '_' && g_ascii_isdigit (other->name[SHORT_STEM + 1]))
      return FALSE;
    has_other |= its && its->field == other_field;
  }
  return has_other;
}

/* For a start that several fields share: dropoff_lo is a longitude beside a latitude, and otherwise
 * dropoff_location if it is text, or dropoff_location_id if it is a number. */
static const char *
settle_name (const OdmArrowSchema *column, const OdmArrowSchema *types, const OdmSchema *schema)
{
  guint32 present = find_fields (types, schema, NULL);
  const OdmKey *found = NULL;
  gboolean may_be_degrees = FALSE;
  for (const OdmKey *key = schema->keys; key < schema->keys + schema->n_keys; key++) {
    if (g_ascii_strncasecmp (key->name, column->name, SHORT_NAME) != 0 || present >> key->field & 1)
      continue;
    if (key->is_in_degrees && completes_point (column, key, types, schema))
      return key->name;
    may_be_degrees |= key->is_in_degrees && *column->format == 'g';
    if (!found && key->type == (*column->format == 'U' ? ODM_HOLDS_POINT : ODM_HOLDS_ID))
      found = key;
  }
  return found && !may_be_degrees ? found->name : column->name;
}

static void
restore_names (OdmArrowSchema *types, const OdmSchema *schema)
{
  for (gint64 i = 0; i < types->n_children; i++) {
    const char *name = types->children[i]->name;
    const char *whole = strlen (name) == SHORT_NAME && !find_key (schema, name)
                            ? complete_name (name, find_fields (types, schema, NULL), schema)
                            : NULL;
    types->children[i]->name = whole ? whole : name;
  }
  if (schema->type == &odm_trip_type)
    restore_destinations (types, schema);
  for (gint64 i = 0; i < types->n_children; i++) {
    OdmArrowSchema *column = types->children[i];
    if (strlen (column->name) == SHORT_NAME && !find_key (schema, column->name)
        && odm_schema_find_kept (schema, column->name, SHORT_NAME) < 0)
      column->name = settle_name (column, types, schema);
  }
}

/* Renames a column whose field another has too. */
static void
give_way (OdmArrowSchema *types, const char *name, const char *new_name, const OdmSchema *schema)
{
  const OdmKey *key = find_key (schema, name);
  for (gint64 i = 0; key && i < types->n_children; i++)
    if (g_str_equal (types->children[i]->name, name) && !schema->choices[key->field]
        && find_fields (types, schema, name) >> key->field & 1)
      types->children[i]->name = new_name;
}

/* ---- Choosing among layers ---- */

/* 0 if it does not hold the records. Any line could be a trip, and any id a place, so such layers
 * yield to those that have more. */
static guint
rank (const OdmGeoLayer *layer, const OdmSchema *schema, OdmGeoUse use)
{
  gboolean fits =
      (layer->dimensions & (use == ODM_GEO_TRIPS ? ODM_GEO_LINES : ~ODM_GEO_LINES)) != 0;
  guint32 others = find_fields (&layer->types, schema, ODM_GEOMETRY),
          fields = fits ? find_fields (&layer->types, schema, NULL) : others;
  for (guint field = 0; field < schema->type->n_fields; field++)
    if (odm_is_set (schema->choices[field]) && !(fields >> field & 1))
      return 0;
  if (!odm_schema_is_marked (schema, fields))
    return 0;
  return 1 + (use == ODM_GEO_TRIPS ? (others & ~(1U << ODM_FIELD_ORDER_ID)) != 0 : fits);
}

static gboolean
are_alike (const OdmArrowSchema *one, const OdmArrowSchema *other)
{
  for (gint64 i = 0; one->n_children == other->n_children && i < one->n_children; i++)
    if (g_ascii_strcasecmp (one->children[i]->name, other->children[i]->name) != 0)
      return FALSE;
  return one->n_children == other->n_children;
}

gboolean
odm_fail_to_choose (const char *parts, const GPtrArray *names, const OdmSchema *schema,
                    GError **error)
{
  g_autoptr (GString) list = g_string_new (NULL);
  for (guint i = 0; i < names->len; i++)
    g_string_append_printf (list, "%s'%s'", i > 0 ? ", " : "", (const char *) names->pdata[i]);
  g_autofree char *valid = g_utf8_make_valid (list->str, -1);
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "the %s %s could each hold the %s, and their columns differ; save the right one "
                   "by itself, or name with fields a column that only it has",
                   parts, valid, schema->type->many);
}

/* Without any that fits, the widest gets the message about its columns. */
static gboolean
choose_layers (OdmGeoTable *table, OdmGeoUse use, GError **error)
{
  OdmGeoLayer **layers = (OdmGeoLayer **) table->layers->pdata, *widest = *layers;
  guint best = 0;
  for (guint i = 0; i < table->layers->len; i++) {
    best = MAX (best, rank (layers[i], table->schema, use));
    widest = layers[i]->types.n_children > widest->types.n_children ? layers[i] : widest;
  }
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  gboolean is_plain = TRUE;
  for (guint i = 0; i < table->layers->len; i++) {
    if (best > 0 ? rank (layers[i], table->schema, use) < best : layers[i] != widest)
      continue;
    g_ptr_array_add (table->chosen, layers[i]);
    g_ptr_array_add (names, (gpointer) layers[i]->name);
    is_plain &= are_alike (&layers[i]->types, odm_geo_table_get_types (table));
  }
  return is_plain || odm_fail_to_choose ("layers", names, table->schema, error);
}

/* ---- The table ---- */

OdmGeoTable *
odm_geo_table_open (const OdmFile *file, const OdmSchema *schema, GError **error)
{
  g_autoptr (OdmGeoTable) table = g_new (OdmGeoTable, 1);
  *table = (OdmGeoTable){ odm_geo_library_get (error), schema, .chosen = g_ptr_array_new () };
  gsize size = MIN (HEAD_SIZE, (gsize) file->status.st_size);
  g_autofree char *head = g_malloc (size);
  if (!table->library || !odm_read_at (file->fd, head, size, 0, error))
    return NULL;
  OdmGeoUse use = schema->type == &odm_trip_type  ? ODM_GEO_TRIPS
                  : schema->type == &odm_fix_type ? ODM_GEO_FIXES
                                                  : ODM_GEO_PLACES;
  OdmGeoWishes wishes = { use,
                          .has_ids = odm_geo_has_feature_ids ((OdmText){ head, head + size }) };
  for (guint field = 0; field < schema->type->n_fields; field++)
    wishes.has_paths |= schema->choices[field] && strchr (schema->choices[field], '.');
  if (!(table->layers = table->library->open (file->input->path, wishes, error)))
    return NULL;
  for (guint i = 0; i < table->layers->len; i++) {
    OdmGeoLayer *layer = table->layers->pdata[i];
    if (layer->has_short_names)
      restore_names (&layer->types, schema);
    /* Exports number their features anyhow, so an id among the properties comes first. */
    if (wishes.has_ids)
      give_way (&layer->types, "id", "feature_id", schema);
    if (use == ODM_GEO_FIXES)
      give_way (&layer->types, ODM_GEO_TRACK, "track", schema);
  }
  return choose_layers (table, use, error) ? g_steal_pointer (&table) : NULL;
}

const OdmArrowSchema *
odm_geo_table_get_types (const OdmGeoTable *table)
{
  return &((const OdmGeoLayer *) table->chosen->pdata[0])->types;
}

typedef struct {
  OdmArrowBatchFunc take;
  gpointer data;
  bool goes_on;
} Taker;

static bool
pass_on (const OdmArrowSchema *types, const OdmArrowArray *array, void *data)
{
  Taker *taker = data;
  return taker->goes_on = taker->take (types, array, taker->data);
}

gboolean
odm_geo_table_read (OdmGeoTable *table, gboolean all_columns, OdmArrowBatchFunc take, gpointer data,
                    GError **error)
{
  Taker taker = { take, data, true };
  for (guint i = 0; taker.goes_on && i < table->chosen->len; i++) {
    OdmGeoLayer *layer = table->chosen->pdata[i];
    g_autoptr (GArray) columns = g_array_new (FALSE, FALSE, sizeof (int));
    for (int place = 0; place < layer->types.n_children; place++)
      if (all_columns
          || odm_schema_wants_column (table->schema, layer->types.children[place]->name, FALSE))
        g_array_append_val (columns, place);
    if (!table->library->read (layer, (const int *) columns->data, columns->len, pass_on, &taker,
                               error))
      return FALSE;
  }
  return TRUE;
}

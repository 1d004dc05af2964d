/* What public tables call the fields of trips, fixes and places. Of two names in a record, the
 * earlier wins. Case, spaces, underscores, hyphens and points do not count, so a name is also a
 * path: start_lat finds the member lat of a map named start.
 *
 * A meter's distance is not known at departure, so trip_distance and trip_miles are not `dist`.
 * The other names of `driven` are mostly in miles. */
#include "trips/fixes.h"
#include "trips/schema.h"
#include "trips/stops.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The parts of the patterns. */
#define START "(?=.*(from|start|orig|pick|begin|dep|source|src|^pu|^o[_ .]|[_ ]o$|1$))"
#define TO "(^|[_ ])to($|[_ .]|lat|lon|lng|loc|zone|station|node|id)"
#define END                                                                                        \
  "(?!.*(from|start|orig|pick))(?=.*(" TO                                                          \
  "|end|dest|drop|stop|finish|return|arr|target|dst|^do|^d[_ .]|[_ ]d$|2$))"
#define LAT "(?=.*(lat|(^|[_ .])y([_ ]|$)))"
#define LON "(?=.*(lon|lng|(^|[_ .])x([_ ]|$)))"
#define TIME "(?=.*(time|date|stamp|when|(^|[_ .])(at|ts|dt|t|day|hour|return)$))"
#define PLACE                                                                                      \
  "(?!.*(address|fare|total|vendor|time|date|stamp|when|(^|[^a-z])(year|month|week|day|weekday|"   \
  "hour|minute)s?([^a-z]|$)))"
#define ZONE                                                                                       \
  "(?=.*(zone|station|stop|loc|area|place|node|cell|tract|code|hub|depot|region|district|city|h3|" \
  "taz|dock|name|id$|^[a-z]+([_ .].)?$))"
#define REAL                                                                                       \
  "(?!.*(server|upload|receiv|insert|ingest|creat|updat|modif|sent|sync|plan|sched|estim|request|" \
  "expect))"

#define ANY "^[\\w .-]+$"

#define POINT_NAMES                                                                                \
  NAMES ("geometry", "geom", "the_geom", "wkt", "wkb_geometry", "position", "location", "coords",  \
         "gps")

/* clang-format off */
const OdmOtherNames odm_trip_names[ODM_N_FIELDS] = {
  [ODM_FIELD_ORDER_ID] = { .names = NAMES ("order_id", "trip_id", "ride_id", "rental_id", "unique_key") },
  [ODM_FIELD_LINK_ID] = { NULL, .pattern = "route|path|edges|segments|link" },
  [ODM_FIELD_ETA] = { NAMES ("travel_time", "trip_seconds", "trip_duration", "trip_time_in_secs",
    "trip_time", "duration_sec", "tripduration"), .pattern = "^" REAL ".*(sec(ond)?s?$|elapsed|took|duration)" },
  [ODM_FIELD_DEPART] = { NAMES ("tpep_pickup_datetime", "lpep_pickup_datetime", "pickup_datetime",
    "trip_pickup_datetime", "pickup_time", "started_at", "start_time", "trip_start_timestamp",
    "departure_time", "start_date", "timestamp"), .pattern = "^" REAL "(" START TIME "|(date|day)$)",
    .dates = NAMES ("pickup_date", "departure_date", "trip_date", "date") },
  [ODM_FIELD_ARRIVE] = { NAMES ("tpep_dropoff_datetime", "lpep_dropoff_datetime",
    "dropoff_datetime", "trip_dropoff_datetime", "dropoff_time", "ended_at", "stop_time",
    "end_time", "trip_end_timestamp", "arrival_time", "arrival", "end_date"), .pattern = "^" REAL END TIME,
    .dates = NAMES ("dropoff_date", "arrival_date", "stop_date") },
  [ODM_FIELD_ORIGIN] = { NAMES ("PULocationID", "pickup_location_id", "start_station_id",
    "from_station_id", "start_station_number", "pickup_community_area"), .pattern = "^" START PLACE ZONE,
    .likelier = "^(?!.*name)" },
  [ODM_FIELD_DESTINATION] = { NAMES ("DOLocationID", "dropoff_location_id", "end_station_id",
    "to_station_id", "end_station_number", "dropoff_community_area"), .pattern = "^" END PLACE ZONE,
    .likelier = "^(?!.*name)" },
  [ODM_FIELD_ORIGIN_LAT] = { NAMES ("origin_latitude", "pickup_latitude", "pickup_lat", "start_lat",
    "start_latitude", "start_station_latitude", "pickup_centroid_latitude", "start_location_lat"),
    .pattern = "^" START LAT },
  [ODM_FIELD_ORIGIN_LON] = { NAMES ("origin_longitude", "origin_lng", "origin_long",
    "pickup_longitude", "pickup_lon", "pickup_lng", "pickup_long", "start_lng", "start_lon",
    "start_long", "start_longitude", "start_station_longitude", "pickup_centroid_longitude",
    "start_location_lng"), .pattern = "^" START LON },
  [ODM_FIELD_DESTINATION_LAT] = { NAMES ("destination_latitude", "dropoff_latitude", "dropoff_lat",
    "end_lat", "end_latitude", "end_station_latitude", "dropoff_centroid_latitude",
    "end_location_lat"), .pattern = "^" END LAT },
  [ODM_FIELD_DESTINATION_LON] = { NAMES ("destination_longitude", "destination_lng",
    "destination_long", "dropoff_longitude", "dropoff_lon", "dropoff_lng", "dropoff_long",
    "end_lng", "end_lon", "end_long", "end_longitude", "end_station_longitude",
    "dropoff_centroid_longitude", "end_location_lng"), .pattern = "^" END LON },
  [ODM_FIELD_ORIGIN_POINT] = { NAMES ("start_point", "start_location", "start_geometry",
    "origin_geometry", "pickup_point", "pickup_location", "pickup_centroid_location"), .pattern = "^" START },
  [ODM_FIELD_DESTINATION_POINT] = { NAMES ("end_point", "end_location", "end_geometry",
    "destination_geometry", "dropoff_point", "dropoff_location", "dropoff_centroid_location"),
    .pattern = "^" END },
  [ODM_FIELD_TRACK] = { NAMES ("POLYLINE", "wkt", "geometry", "geom", "the_geom", "wkb_geometry",
    "route.features"), .pattern = "^(?!.*(link|edge|segment))" ANY, .likelier = "geom|traj|trace|coord|shape" },
  [ODM_FIELD_LATS] = { .names = NAMES ("latitudes") },
  [ODM_FIELD_LONS] = { .names = NAMES ("lngs", "longitudes") },
  [ODM_FIELD_DRIVEN] = { .names = NAMES ("trip_distance", "trip_miles") },
};

#define VEHICLE "(^|[^a-z])(car|cab|bus|truck|van|unit|user|plate|dev|device|driver|veh|vehicle|tracker)" \
  "[_ .-]?(id|no|nr|num|number|name|code|key|label|ref)?$"

const OdmOtherNames odm_fix_names[ODM_N_FIX_FIELDS] = {
  [ODM_FIX_VEHICLE] = { NAMES ("vehicle_id", "taxi_id", "taxi", "cab_id", "device_id", "driver_id",
    "mmsi", "imei", "plate", "license_plate", "car_id", "bus_id", "truck_id", "unit_id",
    "tracker_id", "user_id", "track_id"),
    .pattern = "^(?!.*(seg|point)).*(" VEHICLE "|(^|[^a-z])id$|(?-i:[a-z]I[dD])$)",
    .likelier = VEHICLE },
  [ODM_FIX_TIME] = { NAMES ("timestamp", "date_time", "gps_time", "recorded_at", "fix_time",
    "device_time", "date"), .pattern = "^" REAL TIME, .likelier = "fix|gps" },
  [ODM_FIX_LAT] = { NAMES ("latitude", "y"), .pattern = "^" LAT },
  [ODM_FIX_LON] = { NAMES ("longitude", "lng", "long", "x"), .pattern = "^" LON },
  [ODM_FIX_OCCUPIED] = { NAMES ("occupancy", "is_occupied"), .pattern = "hired|passenger|busy" },
  [ODM_FIX_POINT] = { POINT_NAMES, .pattern = ANY },
  [ODM_FIX_NORTH_SOUTH] = { .names = NAMES ("N/S", "NS", "lat_dir", "lat_hemisphere") },
  [ODM_FIX_EAST_WEST] = { .names = NAMES ("E/W", "EW", "lon_dir", "lon_hemisphere") },
};

const OdmOtherNames odm_stop_names[ODM_N_STOP_FIELDS] = {
  [ODM_STOP_ID] = { NAMES ("LocationID", "station_id", "stop_id", "link_id", "zone", "name"), .pattern = "id$" },
  [ODM_STOP_LAT] = { NAMES ("latitude", "stop_lat", "station_lat", "station_latitude",
    "y"), .pattern = "^" LAT },
  [ODM_STOP_LON] = { NAMES ("longitude", "lng", "long", "stop_lon", "station_lon",
    "station_longitude", "x"), .pattern = "^" LON },
  [ODM_STOP_POINT] = { POINT_NAMES, .pattern = ANY },
};
/* clang-format on */

/* What public tables call the fields of trips, fixes and places. Of two names in a record, the
 * earlier wins. Case, spaces and underscores do not count.
 *
 * A meter's distance is not known at departure, so trip_distance and trip_miles are not `dist`.
 * All other names of `driven` are in miles. */
#include "trips/fixes.h"
#include "trips/schema.h"
#include "trips/stops.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The parts of the patterns. */
#define START "(?=.*(from|start|orig|pick|begin|dep|source|src|^pu|^o[_ ]|[_ ]o$|1$))"
#define TO "(^|[_ ])to($|[_ ]|lat|lon|lng|loc|zone|station|node|id)"
#define END "(?=.*(" TO "|end|dest|drop|stop|finish|arr|target|dst|^do|^d[_ ]|[_ ]d$|2$))"
#define LAT "(?=.*(lat|(^|[_ ])y([_ ]|$)))"
#define LON "(?=.*(lon|lng|(^|[_ ])x([_ ]|$)))"
#define TIME "(?=.*(time|date|stamp|when|(^|[_ ])(at|ts|dt|t)$))"
#define PLACE "(?!.*(name|address|fare|total|vendor))"

/* clang-format off */
const OdmOtherNames odm_trip_names[ODM_N_FIELDS] = {
  [ODM_FIELD_ORDER_ID] = { NAMES ("order_id", "trip_id", "ride_id", "rental_id", "unique_key"),
    NULL },
  [ODM_FIELD_LINK_ID] = { NULL, "route|path|edges|segments|link" },
  [ODM_FIELD_ETA] = { NAMES ("travel_time", "trip_seconds", "trip_duration", "trip_time_in_secs",
    "trip_time", "duration_sec"), "sec(ond)?s?$|elapsed|took" },
  [ODM_FIELD_DEPART] = { NAMES ("tpep_pickup_datetime", "lpep_pickup_datetime", "pickup_datetime",
    "trip_pickup_datetime", "pickup_time", "started_at", "start_time", "trip_start_timestamp",
    "departure_time", "start_date", "timestamp"), "^" START TIME },
  [ODM_FIELD_ARRIVE] = { NAMES ("tpep_dropoff_datetime", "lpep_dropoff_datetime",
    "dropoff_datetime", "trip_dropoff_datetime", "dropoff_time", "ended_at", "stop_time",
    "end_time", "trip_end_timestamp", "arrival_time", "arrival", "end_date"), "^" END TIME },
  [ODM_FIELD_ORIGIN] = { NAMES ("PULocationID", "pickup_location_id", "start_station_id",
    "from_station_id", "start_station_number", "pickup_community_area"),
    "^" START PLACE "(?!" TIME ")" },
  [ODM_FIELD_DESTINATION] = { NAMES ("DOLocationID", "dropoff_location_id", "end_station_id",
    "to_station_id", "end_station_number", "dropoff_community_area"),
    "^" END PLACE "(?!" TIME ")" },
  [ODM_FIELD_ORIGIN_LAT] = { NAMES ("origin_latitude", "pickup_latitude", "pickup_lat", "start_lat",
    "start_latitude", "start_station_latitude", "pickup_centroid_latitude"), "^" START LAT },
  [ODM_FIELD_ORIGIN_LON] = { NAMES ("origin_longitude", "origin_lng", "pickup_longitude",
    "pickup_lon", "pickup_lng", "start_lng", "start_lon", "start_longitude",
    "start_station_longitude", "pickup_centroid_longitude"), "^" START LON },
  [ODM_FIELD_DESTINATION_LAT] = { NAMES ("destination_latitude", "dropoff_latitude", "dropoff_lat",
    "end_lat", "end_latitude", "end_station_latitude", "dropoff_centroid_latitude"), "^" END LAT },
  [ODM_FIELD_DESTINATION_LON] = { NAMES ("destination_longitude", "destination_lng",
    "dropoff_longitude", "dropoff_lon", "dropoff_lng", "end_lng", "end_lon", "end_longitude",
    "end_station_longitude", "dropoff_centroid_longitude"), "^" END LON },
  [ODM_FIELD_TRACK] = { NAMES ("POLYLINE", "wkt", "geometry"), "geom|traj|trace|coord|shape" },
  [ODM_FIELD_LATS] = { NAMES ("latitudes"), NULL },
  [ODM_FIELD_LONS] = { NAMES ("lngs", "longitudes"), NULL },
  [ODM_FIELD_DRIVEN] = { NAMES ("trip_distance", "trip_miles"), NULL },
};

const OdmOtherNames odm_fix_names[ODM_N_FIX_FIELDS] = {
  [ODM_FIX_VEHICLE] = { NAMES ("vehicle_id", "taxi_id", "taxi", "cab_id", "device_id", "driver_id"),
    "car|cab|bus|truck|unit|user|plate|imei|mmsi|dev|driver|veh|id$" },
  [ODM_FIX_TIME] = { NAMES ("timestamp", "date_time", "gps_time", "recorded_at"), "^" TIME },
  [ODM_FIX_LAT] = { NAMES ("latitude"), "^" LAT },
  [ODM_FIX_LON] = { NAMES ("longitude", "lng", "long"), "^" LON },
  [ODM_FIX_OCCUPIED] = { NAMES ("occupancy", "is_occupied"), "hired|passenger|busy" },
};

const OdmOtherNames odm_stop_names[ODM_N_STOP_FIELDS] = {
  [ODM_STOP_ID] = { NAMES ("LocationID", "station_id", "stop_id", "link_id", "zone", "name"), "id$" },
  [ODM_STOP_LAT] = { NAMES ("latitude", "stop_lat"), "^" LAT },
  [ODM_STOP_LON] = { NAMES ("longitude", "lng", "long", "stop_lon"), "^" LON },
};
/* clang-format on */

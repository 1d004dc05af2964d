/* Trips as plain structs, and as the files and batches that the product reads. */
#pragma once

#include <math.h>

#include "odmatch.h"

/* In 2020. Small numbers would do, but these are what doubles must hold exactly. */
#define FIRST_DEPART 1596240000.0

typedef struct {
  gint64 *links;
  guint n_links;      /* 0: it has no route */
  double eta, depart; /* NaN if missing */
  OdmIdForm id_form;  /* ODM_ID_ROW_NUMBER: it has no id; a string spells the number */
  gint64 id;
} Trip;

typedef GArray Trips;
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Trips, g_array_unref)

static inline Trip *
trip_at (const Trips *trips, gsize number)
{
  return &g_array_index (trips, Trip, number);
}

Trips *trips_new (void);

/* Trip n has the id n, departs n seconds after the first, and takes a minute and a half at most. */
Trip *trips_add (Trips *trips, const gint64 *links, guint n_links);

#define TRIPS_ADD(trips, ...)                                                                      \
  trips_add (trips, (const gint64[]){ __VA_ARGS__ }, G_N_ELEMENTS (((gint64[]){ __VA_ARGS__ })))

/* Few links, so that they repeat and trips match; whole seconds, so that ages meet their limits. */
typedef struct {
  guint n_links, longest_route;
  gboolean has_gaps; /* some trips lack a route, an eta, a depart or an id */
} Town;

Trips *trips_new_random (guint32 seed, guint n_trips, Town town);

/* Both take the trips first .. first + count - 1. */
GBytes *trips_to_msgpack (const Trips *trips, gsize first, gsize count);
GBytes *trips_to_block (const Trips *trips, gsize first, gsize count);

/* Each returns the path of a new scratch file. */
const char *trips_write_part (const Trips *trips, gsize first, gsize count);
const char *trips_write (const Trips *trips);

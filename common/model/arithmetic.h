/* The functions that a model's answers go through. They use only operations that IEEE 754 rounds
 * exactly, so every processor gives the same bits, which C libraries do not. */
#pragma once

#include "support/shared.h"

typedef union {
  float number;
  guint32 bits;
} OdmFloatBits;

ODM_SHARED guint32
odm_float_get_bits (float number)
{
  OdmFloatBits both = { number };
  return both.bits;
}

/* 0 for NaN. */
ODM_SHARED float
odm_positive_part (float number)
{
  return number > 0 ? number : 0;
}

/* NaN gives `low`. */
ODM_SHARED float
odm_clamp (float number, float low, float high)
{
  float above = number > low ? number : low;
  return above < high ? above : high;
}

ODM_SHARED gint32
odm_floor (float number)
{
  float bounded = odm_clamp (number, -1e9F, 1e9F);
  gint32 whole = (gint32) bounded;
  return whole - ((float) whole > bounded);
}

/* Within two parts in ten million, from e^-80 to e^80. */
ODM_SHARED float
odm_exp (float power)
{
  float x = odm_clamp (power, -80, 80);
  gint32 twos = (gint32) (x * 1.44269504F + 128.5F) - 128;
  float rest = x - (float) twos * 0.693359375F + (float) twos * 2.12194440e-4F;
  float tail = 1.0F / 24 + rest * (1.0F / 120 + rest * (1.0F / 720 + rest * (1.0F / 5040)));
  OdmFloatBits scale;
  scale.bits = (guint32) (twos + 127) << 23;
  return scale.number * (1 + rest * (1 + rest * (0.5F + rest * (1.0F / 6 + rest * tail))));
}

/* Of a number from 1e-30 to 1e30, or the nearer of those. NaN stays. */
ODM_SHARED float
odm_log (float number)
{
  OdmFloatBits near_one = { odm_clamp (number, 1e-30F, 1e30F) };
  gint32 twos = (gint32) (near_one.bits - 0x3f3504f3U) >> 23; /* the root of a half */
  near_one.bits -= (guint32) twos << 23;
  float z = (near_one.number - 1) / (near_one.number + 1), square = z * z;
  float series = 2 + square * (2.0F / 3 + square * (0.4F + square * (2.0F / 7 + square * 0.23F)));
  return isnan (number) ? number : (float) twos * 0.69314718F + z * series;
}

typedef struct {
  double sine, cosine;
} OdmAngle;

/* Of up to a whole turn either way: a series for an eighth of it, doubled thrice. */
ODM_SHARED OdmAngle
odm_angle_from_degrees (double degrees)
{
  double x = degrees * (G_PI / 180 / 8), q = x * x;
  OdmAngle angle = {
    x * (1 + q * (-1.0 / 6 + q * (1.0 / 120 + q * (-1.0 / 5040 + q * (1.0 / 362880))))),
    1 + q * (-0.5 + q * (1.0 / 24 + q * (-1.0 / 720 + q * (1.0 / 40320 - q * (1.0 / 3628800)))))
  };
  for (int doubling = 0; doubling < 3; doubling++) {
    double sine = angle.sine;
    angle.sine = 2 * sine * angle.cosine;
    angle.cosine = 1 - 2 * sine * sine;
  }
  return angle;
}

/* From -limit to limit, and nearly the number itself near 0. */
ODM_SHARED float
odm_squash (float number, float limit)
{
  return number / (1 + fabsf (number) / limit);
}

/* From 0 to 1; a half at `half`. */
ODM_SHARED float
odm_saturate (float count, float half)
{
  return count / (count + half);
}

/* From 0 to below 1. The simplest generator that will do, and far faster than GRand. */
ODM_SHARED float
odm_random (guint64 *state)
{
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (float) (gint32) (*state >> 40) * 0x1p-24F;
}

ODM_SHARED guint32
odm_random_below (guint64 *state, guint64 faces)
{
  odm_random (state);
  return (guint32) ((*state >> 32) * faces >> 32);
}

/* Bell-shaped, around 0 with a deviation of 1. */
ODM_SHARED float
odm_random_noise (guint64 *state)
{
  float one = odm_random (state);
  return (one - odm_random (state)) * 2.45F;
}

/* A difference of longitudes, the short way round. */
ODM_SHARED double
odm_wrap_degrees (double degrees)
{
  return degrees + (degrees > 180 ? -360 : degrees < -180 ? 360 : 0);
}

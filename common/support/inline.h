/* For the steps of a hot loop. GLib has its own only from 2.74. */
#pragma once

#define ODM_ALWAYS_INLINE inline __attribute__ ((always_inline))

/* The properties that both writers of rows share. */
#pragma once

#include <gst/gst.h>

/* Installs columns, layout and format, given the offset of an OdmWriteSettings in the instance. */
void gst_odm_install_writing (gpointer klass, gsize settings_offset);

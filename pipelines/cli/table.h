/* Aligned columns on standard output, for people. */
#pragma once

#include "odmatch.h"

typedef struct CliTable CliTable;

CliTable *cli_table_new (void);
void cli_table_free (CliTable *table);

void cli_table_add_column (CliTable *table, const char *title, gboolean is_number);

/* Adds the next cell, left to right. */
void cli_table_add_cell (CliTable *table, const char *format, ...) G_GNUC_PRINTF (2, 3);
void cli_table_add_value (CliTable *table, const OdmColumn *column, gsize row);

/* Prints the rows added since the last call, the first time under the titles. Columns only grow. */
void cli_table_print (CliTable *table);

/* A value, rounded, and safe for a terminal. */
char *cli_describe_value (const OdmColumn *column, gsize row);

/* Unix seconds as a date and a time in UTC. */
char *cli_describe_time (double seconds, guint kinds);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CliTable, cli_table_free)

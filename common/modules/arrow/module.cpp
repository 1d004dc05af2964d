/* Parquet and Arrow files through Apache Arrow's C++ library: common/io/arrow-library.h. */
#include "encoder.h"
#include "file.h"

namespace
{

void *
open_file (const char *path, OdmTableKind kind, int64_t most_bytes, OdmArrowSchema *schema,
           int64_t *n_parts, OdmArrowFault *fault)
{
  std::unique_ptr<File> file = kind == ODM_TABLE_PARQUET ? new_parquet_file () : new_arrow_file ();
  file->most_bytes = most_bytes;
  bool is_open = attempt (fault, [&] {
    ARROW_ASSIGN_OR_RAISE (file->bytes, arrow::io::ReadableFile::Open (path, memory_pool ()));
    return file->open (reinterpret_cast<ArrowSchema *> (schema), n_parts);
  });
  return is_open ? file.release () : nullptr;
}

bool
count_rows (void *file, int64_t part, int64_t *n_rows, OdmArrowFault *fault)
{
  return static_cast<File *> (file)->count_rows (static_cast<int> (part), n_rows, fault);
}

bool
read_part (void *file, int64_t part, const int *columns, size_t n_columns, OdmArrowBatchFunc take,
           void *data, OdmArrowFault *fault)
{
  return static_cast<File *> (file)->read (
      static_cast<int> (part), std::vector (columns, columns + n_columns), { take, data }, fault);
}

void
set_room_check (bool (*has_room) (size_t size))
{
  CheckedPool::has_room = has_room;
}

}

extern "C" __attribute__ ((visibility ("default"))) const OdmArrowLibrary ODM_ARROW_LIBRARY = {
  open_file,   destroy<File>, count_rows, read_part, new_decoder, free_decoder,   decode,
  new_encoder, free_encoder,  encode,     add_group, free_group,  set_room_check,
};

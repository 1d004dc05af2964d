/* Parquet and Arrow files through Apache Arrow's C++ library: common/io/arrow-library.h. */
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <climits>
#include <cstring>
#include <map>
#include <mutex>
#include <parquet/arrow/reader.h>

#include "calls.h"
#include "encoder.h"
#include "leaves.h"
#include "lists.h"

namespace
{

/* So many values are decoded and used within a core's own cache. */
constexpr int64_t PARQUET_BATCH_VALUES = 65536, FEWEST_BATCH_ROWS = 256;
constexpr int64_t PARQUET_BUFFER_SIZE = 1 << 18;

struct Taker {
  OdmArrowBatchFunc take;
  void *data;

  /* The core trusts every offset. */
  Status give (const arrow::RecordBatch &batch,
               const std::function<void (ArrowSchema *)> &correct = nullptr) const
  {
    ArrowSchema schema;
    ArrowArray array;
    ARROW_RETURN_NOT_OK (batch.ValidateFull ());
    ARROW_RETURN_NOT_OK (arrow::ExportRecordBatch (batch, &array, &schema));
    if (correct)
      correct (&schema);
    bool wants_more = take (reinterpret_cast<OdmArrowSchema *> (&schema),
                            reinterpret_cast<OdmArrowArray *> (&array), data);
    array.release (&array);
    schema.release (&schema);
    return wants_more ? Status::OK () : Status::Cancelled ("");
  }
};

/* The core runs a thread for each part. */
arrow::ipc::IpcReadOptions
ipc_options (std::vector<int> columns = {})
{
  auto options = arrow::ipc::IpcReadOptions::Defaults ();
  options.use_threads = false;
  options.memory_pool = memory_pool ();
  options.included_fields = std::move (columns);
  return options;
}

/* ---- Reading a file ---- */

struct File {
  std::shared_ptr<arrow::io::ReadableFile> bytes;
  std::shared_ptr<arrow::Schema> schema;
  std::shared_ptr<parquet::FileMetaData> metadata; /* null for an Arrow file */
  Leaves leaves;

  /* Opening an Arrow file reads its footer and its dictionaries, so readers are used again. */
  using IpcReader = std::shared_ptr<arrow::ipc::RecordBatchFileReader>;
  IpcReader counter;
  std::mutex lock; /* protects `idle` */
  std::vector<IpcReader> idle;

  Result<std::unique_ptr<parquet::arrow::FileReader>> open_parquet (int64_t batch_rows) const
  {
    parquet::ReaderProperties pages (memory_pool ());
    pages.enable_buffered_stream ();
    pages.set_buffer_size (PARQUET_BUFFER_SIZE);
    pages.set_page_checksum_verification (true);
    parquet::ArrowReaderProperties batches (false);
    batches.set_pre_buffer (false);
    batches.set_batch_size (batch_rows);
    batches.set_coerce_int96_timestamp_unit (leaves.int96_unit ());
    parquet::arrow::FileReaderBuilder builder;
    ARROW_RETURN_NOT_OK (builder.Open (bytes, pages, metadata));
    return builder.memory_pool (memory_pool ())->properties (batches)->Build ();
  }

  Status open (const char *path, OdmTableKind kind, OdmArrowSchema *exported, int64_t *n_parts)
  {
    ARROW_ASSIGN_OR_RAISE (bytes, arrow::io::ReadableFile::Open (path, memory_pool ()));
    if (kind == ODM_TABLE_PARQUET) {
      metadata = parquet::ReadMetaData (bytes);
      ARROW_RETURN_NOT_OK (leaves.open (*metadata));
      ARROW_ASSIGN_OR_RAISE (auto reader, open_parquet (FEWEST_BATCH_ROWS));
      ARROW_RETURN_NOT_OK (reader->GetSchema (&schema));
      *n_parts = metadata->num_row_groups ();
    } else {
      ARROW_ASSIGN_OR_RAISE (auto reader, arrow::ipc::RecordBatchFileReader::Open (bytes));
      schema = reader->schema ();
      *n_parts = reader->num_record_batches ();
    }
    ARROW_RETURN_NOT_OK (arrow::ExportSchema (*schema, reinterpret_cast<ArrowSchema *> (exported)));
    leaves.correct (reinterpret_cast<ArrowSchema *> (exported), 0);
    return Status::OK ();
  }

  Result<std::shared_ptr<arrow::RecordBatch>> read_ipc (IpcReader &reader, int part,
                                                        const std::vector<int> &columns) const
  {
    if (!reader) {
      ARROW_ASSIGN_OR_RAISE (
          reader, arrow::ipc::RecordBatchFileReader::Open (bytes, ipc_options (columns)));
    }
    return reader->ReadRecordBatch (part);
  }

  Status count_rows (int part, int64_t *n_rows)
  {
    if (metadata) {
      *n_rows = metadata->RowGroup (part)->num_rows ();
    } else {
      ARROW_ASSIGN_OR_RAISE (auto batch, read_ipc (counter, part, { 0 }));
      *n_rows = batch->num_rows ();
    }
    return Status::OK ();
  }

  std::vector<int> find_leaves (int column) const
  {
    const parquet::SchemaDescriptor *tree = metadata->schema ();
    std::vector<int> leaves;
    for (int leaf = 0; leaf < tree->num_columns (); leaf++)
      if (tree->GetColumnRoot (leaf) == tree->group_node ()->field (column).get ())
        leaves.push_back (leaf);
    return leaves;
  }

  int64_t choose_batch_rows (int part, const std::vector<int> &columns) const
  {
    auto group = metadata->RowGroup (part);
    int64_t n_rows = std::max<int64_t> (group->num_rows (), 1), n_values = 1;
    for (int column : columns)
      for (int leaf : find_leaves (column))
        n_values +=
            std::clamp<int64_t> (group->ColumnChunk (leaf)->num_values () / n_rows, 0, INT_MAX);
    return std::max (PARQUET_BATCH_VALUES / n_values, FEWEST_BATCH_ROWS);
  }

  Status read_row_group (int part, const std::vector<int> &columns, Taker taker) const
  {
    int64_t batch_rows = choose_batch_rows (part, columns);
    ARROW_ASSIGN_OR_RAISE (auto reader, open_parquet (batch_rows));
    std::map<int, ListReader> lists; /* by their places among the columns */
    std::vector<int> others, first_leaves;
    for (int place = 0; place < std::ssize (columns); place++) {
      std::vector<int> leaves = find_leaves (columns[place]);
      first_leaves.push_back (leaves.at (0));
      const auto &type = schema->field (columns[place])->type ();
      if (leaves.size () == 1
          && ListReader::can_read (*type, *metadata->schema ()->Column (leaves[0])))
        lists.try_emplace (place, type,
                           reader->parquet_reader ()->RowGroup (part)->Column (leaves[0]));
      else
        others.insert (others.end (), leaves.begin (), leaves.end ());
    }
    ARROW_ASSIGN_OR_RAISE (auto batches, reader->GetRecordBatchReader ({ part }, others));
    int64_t n_left = metadata->RowGroup (part)->num_rows ();
    for (auto next : *batches) {
      ARROW_ASSIGN_OR_RAISE (auto batch, std::move (next));
      for (auto &[place, list] : lists) {
        ARROW_ASSIGN_OR_RAISE (auto array, list.read (batch->num_rows ()));
        ARROW_ASSIGN_OR_RAISE (batch,
                               batch->AddColumn (place, schema->field (columns[place]), array));
      }
      ARROW_RETURN_NOT_OK (taker.give (*batch, [&] (ArrowSchema *types) {
        for (int64_t place = 0; place < types->n_children; place++)
          leaves.correct (types->children[place], first_leaves[place]);
      }));
      n_left -= batch->num_rows ();
    }
    return n_left == 0 ? Status::OK () : Status::Invalid ("a row group lacks some of its rows");
  }

  Status read_record_batch (int part, const std::vector<int> &columns, Taker taker)
  {
    IpcReader reader;
    if (std::lock_guard locker (lock); !idle.empty ()) {
      reader = std::move (idle.back ());
      idle.pop_back ();
    }
    ARROW_ASSIGN_OR_RAISE (auto batch, read_ipc (reader, part, columns));
    {
      std::lock_guard locker (lock);
      idle.push_back (std::move (reader));
    }
    return taker.give (*batch);
  }
};

/* ---- Reading a stream ---- */

struct Decoder {
  struct Listener : arrow::ipc::Listener {
    Taker taker = {};
    bool has_ended = true;

    Status OnRecordBatchDecoded (std::shared_ptr<arrow::RecordBatch> batch) override
    {
      return taker.give (*batch);
    }

    Status OnEOS () override
    {
      has_ended = true;
      return Status::OK ();
    }
  };

  std::shared_ptr<Listener> listener = std::make_shared<Listener> ();
  std::unique_ptr<arrow::ipc::StreamDecoder> stream;

  /* Arrow keeps what it is given, and would drop what follows the end of a stream. */
  Status decode (const uint8_t *bytes, int64_t size, Taker taker)
  {
    listener->taker = taker;
    for (int64_t done = 0, step = 0; done < size; done += step) {
      if (std::exchange (listener->has_ended, false))
        stream = std::make_unique<arrow::ipc::StreamDecoder> (listener, ipc_options ());
      step = std::min (size - done, stream->next_required_size ());
      if (step <= 0)
        return Status::Invalid ("a message has a wrong size");
      ARROW_ASSIGN_OR_RAISE (std::shared_ptr<arrow::Buffer> copy, arrow::AllocateBuffer (step));
      memcpy (copy->mutable_data (), bytes + done, static_cast<size_t> (step));
      ARROW_RETURN_NOT_OK (stream->Consume (std::move (copy)));
    }
    return Status::OK ();
  }
};

/* ---- The interface ---- */

void *
open_file (const char *path, OdmTableKind kind, OdmArrowSchema *schema, int64_t *n_parts,
           OdmArrowFault *fault)
{
  return create<File> (fault, path, kind, schema, n_parts);
}

bool
count_rows (void *file, int64_t part, int64_t *n_rows, OdmArrowFault *fault)
{
  return attempt (fault, [&] {
    return static_cast<File *> (file)->count_rows (static_cast<int> (part), n_rows);
  });
}

bool
read_part (void *opened, int64_t part, const int *columns, size_t n_columns, OdmArrowBatchFunc take,
           void *data, OdmArrowFault *fault)
{
  return attempt (fault, [&] {
    File *file = static_cast<File *> (opened);
    std::vector<int> wanted (columns, columns + n_columns);
    return file->metadata
               ? file->read_row_group (static_cast<int> (part), wanted, { take, data })
               : file->read_record_batch (static_cast<int> (part), wanted, { take, data });
  });
}

void *
new_decoder ()
{
  return new Decoder;
}

bool
decode (void *opened, const void *bytes, size_t size, OdmArrowBatchFunc take, void *data,
        bool *has_ended, OdmArrowFault *fault)
{
  return attempt (fault, [&] {
    Decoder *decoder = static_cast<Decoder *> (opened);
    Status status = decoder->decode (static_cast<const uint8_t *> (bytes),
                                     static_cast<int64_t> (size), { take, data });
    *has_ended = decoder->listener->has_ended;
    return status;
  });
}

}

extern "C" __attribute__ ((visibility ("default"))) const OdmArrowLibrary ODM_ARROW_LIBRARY = {
  open_file, destroy<File>, count_rows,   read_part, new_decoder, destroy<Decoder>,
  decode,    new_encoder,   free_encoder, encode,    add_group,   free_group,
};

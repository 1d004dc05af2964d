/* Reads Parquet files. */
#include <arrow/c/bridge.h>
#include <climits>
#include <map>
#include <parquet/arrow/reader.h>

#include "file.h"
#include "leaves.h"
#include "lists.h"

namespace
{

/* So many values are decoded and used within a core's own cache. */
constexpr int64_t BATCH_VALUES = 65536, FEWEST_BATCH_ROWS = 256;
constexpr int64_t BUFFER_SIZE = 1 << 18;

/* A batch that is past the limit is tried again with so many times fewer rows. */
constexpr int64_t SHRINKING = 32;

/* An item of a list in the footer takes at most this, and not from a pool. */
constexpr int64_t FOOTER_ITEM_SIZE = 1024;

struct ParquetFile : File {
  std::shared_ptr<parquet::FileMetaData> metadata;
  std::shared_ptr<arrow::Schema> schema;
  Leaves leaves;

  parquet::ReaderProperties describe_pages (arrow::MemoryPool *pool) const
  {
    parquet::ReaderProperties pages (pool);
    pages.enable_buffered_stream ();
    pages.set_buffer_size (BUFFER_SIZE);
    pages.set_page_checksum_verification (true);
    pages.set_thrift_container_size_limit (static_cast<int32_t> (
        std::min<int64_t> (most_bytes / FOOTER_ITEM_SIZE, pages.thrift_container_size_limit ())));
    return pages;
  }

  Result<std::unique_ptr<parquet::arrow::FileReader>> open_reader (arrow::MemoryPool *pool) const
  {
    parquet::ArrowReaderProperties batches (false);
    batches.set_pre_buffer (false);
    batches.set_coerce_int96_timestamp_unit (leaves.int96_unit ());
    parquet::arrow::FileReaderBuilder builder;
    ARROW_RETURN_NOT_OK (builder.Open (bytes, describe_pages (pool), metadata));
    return builder.memory_pool (pool)->properties (batches)->Build ();
  }

  Status open (ArrowSchema *exported, int64_t *n_parts) override
  {
    metadata =
        parquet::ParquetFileReader::Open (bytes, describe_pages (memory_pool ()))->metadata ();
    *n_parts = metadata->num_row_groups ();
    ARROW_RETURN_NOT_OK (leaves.open (*metadata));
    ARROW_ASSIGN_OR_RAISE (auto reader, open_reader (memory_pool ()));
    ARROW_RETURN_NOT_OK (reader->GetSchema (&schema));
    ARROW_RETURN_NOT_OK (arrow::ExportSchema (*schema, exported));
    leaves.correct (exported, 0);
    return Status::OK ();
  }

  bool count_rows (int part, int64_t *n_rows, OdmArrowFault *fault) override
  {
    return attempt (fault, [&] {
      *n_rows = metadata->RowGroup (part)->num_rows ();
      return Status::OK ();
    });
  }

  std::vector<int> find_leaves (int column) const
  {
    const parquet::SchemaDescriptor *tree = metadata->schema ();
    std::vector<int> found;
    for (int leaf = 0; leaf < tree->num_columns (); leaf++)
      if (tree->GetColumnRoot (leaf) == tree->group_node ()->field (column).get ())
        found.push_back (leaf);
    return found;
  }

  int64_t choose_batch_rows (int part, const std::vector<int> &columns) const
  {
    auto group = metadata->RowGroup (part);
    int64_t n_rows = std::max<int64_t> (group->num_rows (), 1), n_values = 1;
    for (int column : columns)
      for (int leaf : find_leaves (column))
        n_values +=
            std::clamp<int64_t> (group->ColumnChunk (leaf)->num_values () / n_rows, 0, INT_MAX);
    return std::max (BATCH_VALUES / n_values, FEWEST_BATCH_ROWS);
  }

  /* One pass over a row group. */
  struct Pass {
    std::unique_ptr<parquet::arrow::FileReader> reader;
    std::map<int, ListReader> lists;                  /* by their places among the columns */
    std::unique_ptr<arrow::RecordBatchReader> others; /* null if there are none */
    arrow::FieldVector fields;
    std::vector<int> first_leaves;

    Result<std::shared_ptr<arrow::RecordBatch>> read (int64_t n_rows)
    {
      auto batch = arrow::RecordBatch::Make (arrow::schema (arrow::FieldVector ()), n_rows,
                                             arrow::ArrayVector ());
      reader->set_batch_size (n_rows);
      if (others)
        ARROW_RETURN_NOT_OK (others->ReadNext (&batch));
      if (!batch || batch->num_rows () != n_rows)
        return Status::Invalid ("a row group lacks some of its rows");
      for (auto &[place, list] : lists) {
        ARROW_ASSIGN_OR_RAISE (auto array, list.read (n_rows));
        ARROW_ASSIGN_OR_RAISE (batch, batch->AddColumn (place, fields[place], array));
      }
      return batch;
    }
  };

  Status begin_pass (int part, const std::vector<int> &columns, Budget *budget, Pass *pass) const
  {
    ARROW_ASSIGN_OR_RAISE (pass->reader, open_reader (budget));
    std::vector<int> others;
    for (int place = 0; place < std::ssize (columns); place++) {
      std::vector<int> own = find_leaves (columns[place]);
      pass->first_leaves.push_back (own.at (0));
      const auto &type = pass->fields.emplace_back (schema->field (columns[place]))->type ();
      if (own.size () == 1 && ListReader::can_read (*type, *metadata->schema ()->Column (own[0])))
        pass->lists.try_emplace (
            place, type, pass->reader->parquet_reader ()->RowGroup (part)->Column (own[0]), budget);
      else
        others.insert (others.end (), own.begin (), own.end ());
    }
    /* Without columns, Arrow would make all the batches that the footer claims at once. */
    return others.empty ()
               ? Status::OK ()
               : pass->reader->GetRecordBatchReader ({ part }, others).Value (&pass->others);
  }

  /* Only decoding shows how large a batch is, and a reader cannot go on after a failure. So a new
   * pass skips the batches that were given, and goes on in smaller ones. */
  bool read (int part, const std::vector<int> &columns, Taker taker, OdmArrowFault *fault) override
  {
    Budget budget (most_bytes);
    std::vector<int64_t> given; /* the rows of each */
    int64_t batch_rows = 0;
    auto read_rest = [&] {
      Pass pass;
      ARROW_RETURN_NOT_OK (begin_pass (part, columns, &budget, &pass));
      auto correct = [&] (ArrowSchema *types) {
        for (int64_t place = 0; place < types->n_children; place++)
          leaves.correct (types->children[place], pass.first_leaves[place]);
      };
      int64_t n_left = metadata->RowGroup (part)->num_rows ();
      if (n_left < 0)
        return Status::Invalid ("a row group has a wrong count of rows");
      for (int64_t n_rows : given) {
        ARROW_RETURN_NOT_OK (pass.read (n_rows));
        n_left -= n_rows;
      }
      for (batch_rows = batch_rows ? batch_rows : choose_batch_rows (part, columns); n_left > 0;
           n_left -= batch_rows) {
        batch_rows = std::min (batch_rows, n_left);
        ARROW_ASSIGN_OR_RAISE (auto batch, pass.read (batch_rows));
        ARROW_RETURN_NOT_OK (taker.give (*batch, budget, correct));
        given.push_back (batch_rows);
      }
      return Status::OK ();
    };
    while (!budget.attempt (fault, read_rest)) {
      if (!fault->is_past_limit || batch_rows <= 1)
        return false;
      batch_rows = std::max<int64_t> (batch_rows / SHRINKING, 1);
    }
    return true;
  }
};

}

std::unique_ptr<File>
new_parquet_file ()
{
  return std::make_unique<ParquetFile> ();
}

// Arrow's C interface, without a library. The Python tests read what pyarrow and others export.

#include <array>

#include <gmock/gmock.h>

#include "sheaf/formats/arrow.hpp"
#include "support/files.hpp"

namespace sheaf::formats {
namespace {

/// A table of one column without nulls, as text.
ArrowTable read_column(const char* format, const void* values, std::int64_t rows,
                       const TableOptions& options = {}) {
  ArrowSchema field{.format = format, .name = "id"};
  std::array fields{&field};
  std::array<const void*, 2> buffers{nullptr, values};
  ArrowArray column{.length = rows, .n_buffers = 2, .buffers = buffers.data()};
  std::array columns{&column};
  return read_arrow_batch({.format = "+s", .n_children = 1, .children = fields.data()},
                          {.length = rows, .n_children = 1, .children = columns.data()},
                          {{"id", ColumnRequest::Kind::text}}, {.table = options});
}

TEST(Arrow, WholeDecimalsKeepEveryDigitAsLabels) {
  // The low and high halves of 2^64 + 1, 2^64 + 2 and -2^127.
  const std::array<std::int64_t, 6> halves{1, 1, 2, 1, 0, INT64_MIN};
  const TableColumn labels = read_column("d:38,0", halves.data(), 3).columns[0];
  EXPECT_EQ(labels.text(0), "18446744073709551617");
  EXPECT_EQ(labels.text(1), "18446744073709551618");
  EXPECT_EQ(labels.text(2), "-170141183460469231731687303715884105728");
  EXPECT_EQ(read_column("d:18,1,64", halves.data(), 1).columns[0].text(0), "0.1");
}

TEST(Arrow, AMissingCodeAmongLabelsIsMatchedAsANumber) {
  const std::array<std::int64_t, 3> values{7, -999, 9};
  EXPECT_EQ(read_column("l", values.data(), 3, {.missing = {"-999.0"}}).columns[0].characters,
            "79");
}

TEST(Arrow, RowsBeyondTheEndAreRefusedAsInAFile) {
  const std::array<std::int64_t, 3> values{7, 8, 9};
  const auto read = [&](const TableOptions& options) {
    return read_column("l", values.data(), 3, options);
  };
  EXPECT_EQ(read({.first_row = 2, .last_row = 3}).columns[0].characters, "89");
  for (const TableOptions& options : {TableOptions{.first_row = 4}, {.last_row = 4}}) {
    EXPECT_THAT(test::thrown_by<InputError>([&] { read(options); }),
                testing::HasSubstr("asks for row 4, but the table ends after 3"));
  }
}

}  // namespace
}  // namespace sheaf::formats

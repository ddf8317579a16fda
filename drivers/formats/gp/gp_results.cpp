// Predictions as a table, and on a grid as NetCDF.

#include <cctype>
#include <cmath>
#include <deque>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/gp/detail/gp_inputs.hpp"
#include "sheaf/formats/netcdf/detail/netcdf_box.hpp"

namespace sheaf::formats {
namespace {

/// As a text, a negative number would be guarded like a formula. Nothing unless there is one, and
/// all the texts are numbers that keep their digits.
std::vector<double> signed_numbers(const std::vector<std::string>& texts) {
  if (std::ranges::none_of(texts, [](auto& text) { return text.starts_with('-'); })) return {};
  std::vector<double> numbers;
  for (const std::string& text : texts) {
    const bool absent = text.empty() || detail::is_word_for_missing(text);
    const std::optional<double> number = absent ? NAN : detail::to_real(text);
    const std::size_t first = text.starts_with('-') ? 1 : 0;
    const bool padded = text.size() > first + 1 && text[first] == '0' && text[first + 1] != '.';
    if (!number || padded || (text.size() > 15 && text.find('.') == std::string::npos)) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

/// Columns to show, and what they point to where that had to be made.
class Columns {
 public:
  explicit Columns(const GpCarried& carried) : set_aside_(carried.set_aside) {}

  /// With the rows that were set aside put back; they hold `fill`, or else NaN.
  std::span<const double> whole(std::span<const double> values, std::span<const double> fill = {}) {
    return put_back<double>(values, fill, NAN, numbers_);
  }
  OutputColumn whole(const OutputColumn& column) {
    return {column.name, whole(column.numbers),
            put_back<std::string>(column.texts, {}, "", texts_)};
  }

  void add(const std::string& name, std::vector<std::string> texts) {
    if (std::vector<double> numbers = signed_numbers(texts); !numbers.empty()) {
      shown.push_back({name, numbers_.emplace_back(std::move(numbers))});
    } else {
      shown.push_back({name, {}, texts_.emplace_back(std::move(texts))});
    }
  }

  std::vector<OutputColumn> shown;

 private:
  template <class T>
  std::span<const T> put_back(std::span<const T> values, std::span<const T> fill, const T& blank,
                              std::deque<std::vector<T>>& store) const {
    if (set_aside_.empty() || values.empty()) return values;
    std::vector<T>& all = store.emplace_back(values.size() + set_aside_.size(), blank);
    std::size_t passed = 0;
    for (std::int64_t row = 0; row < std::ssize(all); ++row) {
      if (passed == set_aside_.size() || set_aside_[passed] != row) {
        all[row] = values[row - passed];
      } else if (++passed <= fill.size()) {
        all[row] = fill[passed - 1];
      }
    }
    return all;
  }

  std::span<const std::int64_t> set_aside_;
  std::deque<std::vector<double>> numbers_;
  std::deque<std::vector<std::string>> texts_;
};

/// One that CF allows, and that is not yet `taken`.
std::string variable_name(std::string name, std::set<std::string>& taken) {
  name.resize(std::min<std::size_t>(name.size(), 64));
  for (char& c : name) {
    if (c < '0' || c > 'z' || std::isalnum(c) == 0) c = '_';
  }
  if (name.empty() || std::isalpha(name[0]) == 0 || taken.contains(name)) name.insert(0, "input_");
  std::string unique = name;
  for (int k = 2; !taken.insert(unique).second; ++k) unique = fmt::format("{}_{}", name, k);
  return unique;
}

detail::BoxVariable axis_of(const GpFile& points, std::size_t input, std::span<const double> values,
                            std::set<std::string>& taken) {
  const std::string name = detail::input_name(points.data, input);
  detail::BoxVariable axis{variable_name(name, taken), values, {{"long_name", name}}};
  const auto describe = [&](const char* standard, const char* units, const char* letter) {
    axis.attributes.insert(axis.attributes.end(),
                           {{"standard_name", standard}, {"units", units}, {"axis", letter}});
  };
  const GpInputKind kind = kind_of(points.data, input);
  if (kind == GpInputKind::latitude) describe("latitude", "degrees_north", "Y");
  if (kind == GpInputKind::longitude) describe("longitude", "degrees_east", "X");
  if (kind == GpInputKind::date) {
    describe("time", "days since 1970-01-01 00:00:00", "T");
    axis.attributes.emplace_back("calendar", "proleptic_gregorian");
  }
  if (kind == GpInputKind::category) {
    axis.attributes.emplace_back(
        "labels", fmt::format("{}", fmt::join(detail::input_texts(points, input, values), ", ")));
  }
  return axis;
}

}  // namespace

void show_gp_table(const GpFile& points, const GpCarried& carried,
                   const std::vector<OutputColumn>& results, const TableSink& sink) {
  Columns columns(carried);
  for (const TableColumn& column : carried.columns) {
    std::vector<std::string> texts;
    texts.reserve(column.ends.size());
    for (std::int64_t row = 0; row < std::ssize(column.ends); ++row)
      texts.emplace_back(column.text(row));
    columns.add(column.name, std::move(texts));
  }
  const GpData& data = points.data;
  for (std::size_t d = 0; d < data.inputs.size(); ++d) {
    const std::span<const double> values =
        carried.set_aside.empty() ? data.inputs[d]
                                  : columns.whole(data.inputs[d], carried.set_aside_inputs.at(d));
    if (std::vector<std::string> texts = detail::input_texts(points, d, values); !texts.empty()) {
      columns.add(detail::input_name(data, d), std::move(texts));
    } else {
      columns.shown.push_back({detail::input_name(data, d), values});
    }
  }
  std::set<std::string> taken;
  for (const OutputColumn& result : results) taken.insert(result.name);
  for (std::size_t c = columns.shown.size(); c-- > 0;) {
    std::string& name = columns.shown[c].name;
    while (!taken.insert(name).second)
      name.insert(0, c < carried.columns.size() ? "kept_" : "input_");
  }
  for (const OutputColumn& result : results) columns.shown.push_back(columns.whole(result));
  sink(columns.shown);
}

void write_gp_netcdf(const std::filesystem::path& path, const GpFile& points,
                     const std::vector<std::int64_t>& counts, const GpPrediction& prediction) {
  const GpPoints& inputs = points.data.inputs;
  std::vector<std::int64_t> strides{1};
  for (const std::int64_t count : counts) strides.push_back(strides.back() * count);
  const auto fits = [&](const std::vector<double>& values) {
    return !values.empty() && std::ssize(values) == strides.back();
  };
  if (counts.size() != inputs.size() || !std::ranges::all_of(inputs, fits) ||
      !fits(prediction.mean) || !fits(prediction.std) || !fits(prediction.latent_std)) {
    throw std::invalid_argument("the points and the predictions must fill the grid");
  }

  // From the fastest to the slowest. Programs that draw maps expect the longitude to be fastest.
  std::vector<std::size_t> order(inputs.size());
  std::iota(order.begin(), order.end(), 0);
  const auto place = place_of(points.data);
  if (place) {
    std::erase(order, (*place)[0]);
    std::erase(order, (*place)[1]);
    order.insert(order.begin(), {(*place)[1], (*place)[0]});
  }
  std::deque<std::vector<double>> made;
  std::set<std::string> taken{"mean", "std", "latent_std"};
  std::vector<detail::BoxVariable> axes;
  for (const std::size_t d : order) {
    std::vector<double>& values = made.emplace_back();
    for (std::int64_t k = 0; k < counts[d]; ++k) values.push_back(inputs[d][k * strides[d]]);
    axes.insert(axes.begin(), axis_of(points, d, values, taken));
  }
  const auto reordered = [&](const std::vector<double>& values) -> std::span<const double> {
    if (!place) return values;
    std::vector<double>& turned = made.emplace_back(values.size());
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      std::int64_t from = 0;
      std::int64_t rest = i;
      for (const std::size_t d : order) {
        from += rest % counts[d] * strides[d];
        rest /= counts[d];
      }
      turned[i] = values[from];
    }
    return turned;
  };
  const bool logarithm = points.model.target_transform == GpTransform::log;
  const std::string target = logarithm ? "ln(" + points.target_name + ")" : points.target_name;
  const auto field = [&](const char* name, const std::vector<double>& values, const char* what) {
    return detail::BoxVariable{name, reordered(values), {{"long_name", what + target}}};
  };
  detail::write_box_netcdf(
      path, axes,
      {field("mean", prediction.mean, "predicted mean of "),
       field("std", prediction.std, "standard deviation of a new observation of "),
       field("latent_std", prediction.latent_std, "standard deviation of the noiseless ")});
}

}  // namespace sheaf::formats

#include "input/expression.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>
#include <regex>

#include <fmt/format.h>
#include <muParser.h>

#include "input/document.hpp"
#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::input {
namespace {

using formats::detail::excerpt;

struct Compiled {
  std::array<double, 5> variables{};
  mu::Parser parser;

  explicit Compiled(const std::string& text, bool as_formula = false) {
    if (as_formula) parser.DefineVar("temperature", &variables[4]);
    parser.EnableOptimizer(!as_formula);
    for (int v = 0; v < 4; ++v) parser.DefineVar(std::string(1, "xyzt"[v]), &variables[v]);
    parser.DefineConst("pi", std::numbers::pi);
    parser.DefineConst("e", std::numbers::e);
    parser.DefineFun("pow", static_cast<double (*)(double, double)>(std::pow));
    parser.SetExpr(text);
    (void)parser.Eval();  // parses
  }
};

/// Whether a valid expression compares the result of a comparison, as in "0 < x < 1".
bool chains_comparisons(const std::string& text) {
  std::vector<bool> compared{false};  // for each open bracket
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '(') compared.push_back(false);
    if (c == ')') compared.pop_back();
    if (std::string_view("&|?:,").find(c) != std::string_view::npos) compared.back() = false;
    if (std::string_view("<>=!").find(c) == std::string_view::npos) continue;
    if (compared.back()) return true;
    compared.back() = true;
    if (text[at + 1] == '=') ++at;
  }
  return false;
}

}  // namespace

Expression::Expression(std::string text, std::string where)
    : text_(std::move(text)), where_(std::move(where)) {
  const std::string quoted = excerpt(text_);
  if (text_.size() > 2000)
    throw Error(where_, "an expression is longer than the limit of 2000 characters");
  has_capital_t_ = std::regex_search(text_, std::regex(R"(\bT\b)"));
  const auto plain = [](const std::string& written) {
    return std::regex_replace(formats::detail::lowered(written), std::regex(R"(\*\*)"), "^");
  };
  if (has_capital_t_)
    with_temperature_ = plain(std::regex_replace(text_, std::regex(R"(\bT\b)"), "temperature"));
  text_ = plain(text_);
  // muParser would take "x = 1" as an assignment, and "1,5" as a list whose value is 5.
  if (std::regex_search(text_, std::regex("(^|[^<>=!])=([^=]|$)")))
    throw Error(where_, quoted + " has a lone '='; compare with '=='");
  try {
    const Compiled compiled(text_);
    if (compiled.parser.GetNumResults() != 1)
      throw Error(where_, quoted + " is not one value; write decimals with a point");
    if (chains_comparisons(text_))
      throw Error(where_, quoted + " chains comparisons; join them with &&, as in 0 < x && x < 1");
    for (const auto& used : compiled.parser.GetUsedVar())
      (used.first == "t" ? uses_time_ : uses_position_) = true;
  } catch (const mu::ParserError& error) {
    throw Error(where_, fmt::format("{} is not a number or an expression in x, y, z and t: {}",
                                    quoted, error.GetMsg()));
  }
}

void Expression::translate(
    const std::function<void(const mu::Parser&, const double*)>& read) const {
  const Compiled compiled(has_capital_t_ ? with_temperature_ : text_, true);
  read(compiled.parser, compiled.variables.data());
}

void Expression::operator()(std::span<const double> points, double time,
                            std::span<double> values) const {
  const bool many = uses_position_ && values.size() > 4096;
#pragma omp parallel if (many)
  {
    std::optional<Compiled> own;
#pragma omp critical  // parsers share a locale while they are made
    own.emplace(text_);
#pragma omp for
    for (std::size_t i = 0; i < values.size(); ++i) {
      own->variables = {points[3 * i], points[3 * i + 1], points[3 * i + 2], time};
      values[i] = own->parser.Eval();
    }
  }
  const auto bad =
      std::ranges::find_if_not(values, [](double value) { return std::isfinite(value); });
  if (bad == values.end()) return;
  throw Error(where_,
              fmt::format("{} is {} at ({:g}), t = {:g}", excerpt(text_),
                          std::isnan(*bad) ? "undefined" : "infinite",
                          fmt::join(points.subspan(3 * (bad - values.begin()), 3), ", "), time));
}

}  // namespace sheaf::input

#include "problems/fem/formula_of.hpp"

#include <algorithm>
#include <map>
#include <numbers>
#include <stdexcept>

#include <muParser.h>

namespace sheaf::drivers::fem {
namespace {

using enum Formula::Operation;
using Operands = std::vector<Formula>;

/// min and max repeat their operands, so nesting them doubles the code each time.
constexpr std::size_t longest_code = 50000;

Formula is_zero(const Formula& a) { return {equal, {a, 0}}; }

Formula call(const std::string& name, const Operands& given) {
  static const std::map<std::string, Formula::Operation> plain{
      {"abs", abs},     {"sqrt", sqrt},   {"exp", exp},     {"log", log},   {"ln", log},
      {"sin", sin},     {"cos", cos},     {"tan", tan},     {"asin", asin}, {"acos", acos},
      {"atan", atan},   {"sinh", sinh},   {"cosh", cosh},   {"tanh", tanh}, {"asinh", asinh},
      {"acosh", acosh}, {"atanh", atanh}, {"atan2", atan2}, {"pow", power}};
  if (plain.contains(name)) return {plain.at(name), given};
  if (name == "log2") return Formula(log, given) / std::numbers::ln2;
  if (name == "log10") return Formula(log, given) / std::numbers::ln10;
  if (name == "rint") return {floor, {given[0] + 0.5}};
  if (name == "sign") return Formula(less, {0, given[0]}) - Formula(less, {given[0], 0});
  if (name != "sum" && name != "avg" && name != "min" && name != "max")
    throw std::invalid_argument("an expression of T cannot use " + name);
  Formula all = given[0];
  for (std::size_t k = 1; k < given.size() && all.code().size() <= longest_code; ++k) {
    const Formula& next = given[k];
    if (name == "sum" || name == "avg") {
      all = all + next;
    } else {
      all = {choose,
             {{less, name == "min" ? Operands{next, all} : Operands{all, next}}, next, all}};
    }
  }
  return name == "avg" ? all / static_cast<double>(given.size()) : all;
}

Formula combine(mu::ECmdCode code, const Formula& a, const Formula& b) {
  switch (code) {
    case mu::cmADD:
      return a + b;
    case mu::cmSUB:
      return a - b;
    case mu::cmMUL:
      return a * b;
    case mu::cmDIV:
      return a / b;
    case mu::cmPOW:
      return {power, {a, b}};
    case mu::cmLT:
      return {less, {a, b}};
    case mu::cmGT:
      return {less, {b, a}};
    case mu::cmLE:
      return {less_equal, {a, b}};
    case mu::cmGE:
      return {less_equal, {b, a}};
    case mu::cmEQ:
      return {equal, {a, b}};
    case mu::cmNEQ:
      return is_zero({equal, {a, b}});
    case mu::cmLAND:
      return is_zero(is_zero(a) + is_zero(b));
    case mu::cmLOR:
      return is_zero(is_zero(a) * is_zero(b));
    default:
      throw std::invalid_argument("an expression of T cannot use this operator");
  }
}

Formula from_bytecode(const mu::Parser& parser, const double* variables) {
  Operands stack;
  const auto take = [&](int count) {
    Operands taken(stack.end() - count, stack.end());
    stack.resize(stack.size() - count);
    return taken;
  };
  for (const mu::SToken* token = parser.GetByteCode().GetBase(); token->Cmd != mu::cmEND; ++token) {
    if (token->Cmd == mu::cmIF || token->Cmd == mu::cmELSE) continue;
    if (token->Cmd == mu::cmVAL) {
      stack.emplace_back(token->Val.data2);
    } else if (token->Cmd == mu::cmVAR) {
      stack.emplace_back(std::array{x, y, z, time, temperature}.at(token->Val.ptr - variables),
                         Operands());
    } else if (token->Cmd == mu::cmENDIF) {
      stack.emplace_back(choose, take(3));
    } else if (token->Cmd == mu::cmFUNC) {
      const auto named = std::ranges::find_if(parser.GetFunDef(), [&](const auto& function) {
        return function.second.GetAddr() == reinterpret_cast<void*>(token->Fun.cb._pRawFun);
      });
      const Operands given = take(std::max(token->Fun.argc, -token->Fun.argc));
      // The only functions without a name are the two signs.
      stack.push_back(named != parser.GetFunDef().end()
                          ? call(named->first, given)
                          : token->Fun.cb.call_fun<1>(1.0) * given[0]);
    } else {
      const Operands given = take(2);
      stack.push_back(combine(token->Cmd, given[0], given[1]));
    }
    if (stack.back().code().size() > longest_code)
      throw std::invalid_argument(
          "this expression of T nests min, max or sign too deeply; use a table");
  }
  return stack.back();
}

}  // namespace

Formula formula_of(const input::Expression& expression) {
  Formula made;
  expression.translate([&](const mu::Parser& parser, const double* variables) {
    made = from_bytecode(parser, variables);
  });
  return made;
}

}  // namespace sheaf::drivers::fem

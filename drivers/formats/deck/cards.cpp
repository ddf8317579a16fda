#include "sheaf/formats/deck/detail/cards.hpp"

#include <span>

#include <fmt/format.h>

#include "sheaf/formats/detail/binary_kind.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_reader.hpp"

namespace sheaf::formats::detail::deck {
namespace {

constexpr int deepest_include = 16;
constexpr std::size_t most_files = 10000;
constexpr std::size_t most_parameters = 64;
constexpr int largest_integer = 999999999;

/// At commas outside quotes.
std::vector<std::string_view> split(std::string_view text) {
  std::vector<std::string_view> values;
  values.reserve(16);
  bool quoted = false;
  std::size_t start = 0;
  for (std::size_t k = 0; k <= text.size(); ++k) {
    if (k < text.size() && text[k] == '"') quoted = !quoted;
    if (k < text.size() && (text[k] != ',' || quoted)) continue;
    values.push_back(trimmed(text.substr(start, k - start)));
    start = k + 1;
  }
  while (!values.empty() && values.back().empty()) values.pop_back();
  return values;
}

/// A comma may also end a keyword line that data follows.
bool continues_keyword(std::string_view line) {
  const std::string first = normalized(line.substr(0, line.find(',')));
  return first.find('=') != std::string::npos ||
         among(first, {"GENERATE", "INTERNAL", "UNSORTED", "PERTURBATION", "NLGEOM", "DIRECT",
                       "STEADYSTATE"});
}

class Reader {
 public:
  Reader(std::filesystem::path folder, const GmshReadOptions& options, Cards& out)
      : folder_(std::move(folder)),
        options_(options),
        out_(out),
        room_(std::min(options.most_bytes, 1e15)) {}

  void read(const std::filesystem::path& path, int depth) {
    const SourceFile& file = load(path);
    std::string_view rest = without_bom(file.text);
    for (Place place{&file.path, 0}; !rest.empty();) {
      const std::string_view line = trimmed(take_line(rest));
      if (++place.line % 65536 == 0 && options_.progress) options_.progress(0);
      if (line.empty() || line.starts_with("**")) continue;
      if (line.front() != '*') {
        // Text above the first keyword is a title.
        if (!out_.cards.empty() && line.find_first_not_of(", \t") != std::string_view::npos)
          add_line({place, line});
        continue;
      }
      const Place first = place;
      std::string whole(line.substr(1));
      for (std::string_view ahead = rest; whole.ends_with(',') && !ahead.empty();
           rest = ahead, ++place.line) {
        const std::string_view next = trimmed(take_line(ahead));
        if (next.starts_with('*') || !continues_keyword(next)) break;
        whole += next;
      }
      add_card(first, whole, depth);
    }
  }

 private:
  const SourceFile& load(const std::filesystem::path& path) {
    FileReader reader(path);
    std::optional<std::string> text = reader.read_all(static_cast<std::size_t>(room_));
    if (!text) too_large({&path, 0});
    room_ -= static_cast<double>(text->size());
    if (text->find('\0') != std::string::npos)
      throw InputError(path, 1, "expected a deck of keywords, but found " + describe_start(*text));
    if (text->find('\n') == std::string::npos) std::ranges::replace(*text, '\r', '\n');
    return out_.files.emplace_back(SourceFile{path, std::move(*text), reader.checksum()});
  }

  [[noreturn]] void too_large(const Place& place) const {
    place.fail(
        fmt::format("too large for memory: the deck needs more than the limit of {:.0f} bytes",
                    options_.most_bytes));
  }

  void take_room(const Place& place, double bytes) {
    room_ -= bytes;
    if (room_ < 0) too_large(place);
  }

  void add_line(const Line& line) {
    take_room(line.place, sizeof(Line));
    out_.cards.back().lines.push_back(line);
  }

  void add_card(const Place& place, const std::string& text, int depth) {
    const std::vector<std::string_view> parts = split(text);
    if (parts.empty() || parts[0].empty())
      place.fail("a keyword must follow the star; a comment starts with two");
    if (parts.size() > most_parameters)
      place.fail("the keyword has more parameters than the limit of 64");
    take_room(place, sizeof(Card) + 64.0 * static_cast<double>(parts.size()));
    Card card{place, normalized(parts[0]), excerpt("*" + std::string(parts[0]))};
    std::string included;
    for (const std::string_view part : std::span(parts).subspan(1)) {
      const std::size_t equals = std::min(part.find('='), part.size());
      const std::string name = normalized(part.substr(0, equals));
      const std::string_view value = trimmed(part.substr(std::min(equals + 1, part.size())));
      if (name == "INPUT" &&
          among(card.keyword, {"INCLUDE", "NODE", "ELEMENT", "AMPLITUDE", "EQUATION"})) {
        std::ranges::remove_copy(value, std::back_inserter(included), '"');
        std::ranges::replace(included, '\\', '/');
      } else if (!name.empty()) {
        card.parameters.emplace_back(name, normalized(value));
      }
    }
    if (card.keyword != "INCLUDE") {
      out_.cards.push_back(std::move(card));
    } else if (included.empty()) {
      place.fail("*INCLUDE needs INPUT=, with the name of a file");
    }
    if (included.empty()) return;
    if (depth == deepest_include)
      place.fail("files are included more deeply than the limit of 16; does one include itself?");
    if (out_.files.size() >= most_files)
      place.fail("more files are included than the limit of 10000");
    std::error_code unreadable;
    if (!std::filesystem::is_regular_file(folder_ / included, unreadable))
      place.fail(fmt::format("there is no file {} beside the deck", excerpt(included)));
    read(folder_ / included, depth + 1);
  }

  std::filesystem::path folder_;
  const GmshReadOptions& options_;
  Cards& out_;
  double room_;
};

double to_finite(std::string_view text, const Place& place) {
  const std::optional<double> value = to_real(text);
  if (!value)
    place.fail(not_a_number(text) + (text.find_first_of(" \t;") != std::string_view::npos
                                         ? "; a deck parts its values by commas"
                                         : ""));
  if (!(std::abs(*value) < 1e100))
    place.fail(excerpt(text) + " is not a finite number below 1e100");
  return *value;
}

}  // namespace

std::string normalized(std::string_view text) {
  std::string name;
  for (const char c : text) {
    if (!is_space(c) && c != '"')
      name += c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  }
  return name;
}

Fields::Fields(const Line& line) : place(line.place), values_(split(line.text)) {}

double Fields::real(std::size_t k, double blank) const {
  return has(k) ? to_finite(values_[k], place) : blank;
}

int Fields::integer(std::size_t k, int blank) const {
  if (!has(k) && blank >= 0) return blank;
  if (!has(k)) place.fail(fmt::format("value {} of this line is missing", k + 1));
  const double value = to_finite(values_[k], place);
  if (value < 0 || value > largest_integer || value != std::floor(value))
    place.fail(
        fmt::format("{} is not a whole number from 0 to {}", excerpt(values_[k]), largest_integer));
  return static_cast<int>(value);
}

bool Card::has(std::string_view parameter) const {
  return std::ranges::any_of(parameters,
                             [&](const auto& given) { return given.first == parameter; });
}

std::string Card::get(std::string_view parameter) const {
  const auto found =
      std::ranges::find_if(parameters, [&](const auto& given) { return given.first == parameter; });
  return found == parameters.end() ? "" : found->second;
}

std::string Card::need(std::string_view parameter) const {
  std::string value = get(parameter);
  if (value.empty()) place.fail(fmt::format("{} needs {}=", written, parameter));
  return value;
}

double Card::real(std::string_view parameter, double absent) const {
  return has(parameter) ? to_finite(need(parameter), place) : absent;
}

Fields Card::fields(std::size_t line) const {
  return Fields(line < lines.size() ? lines[line] : Line{place, {}});
}

std::vector<double> Card::numbers(std::size_t width) const {
  std::vector<double> all;
  for (const Line& line : lines) {
    const Fields values(line);
    for (std::size_t k = 0; k < std::max(values.size(), &line == &lines.back() ? 0 : width); ++k)
      all.push_back(values.real(k));
  }
  return all;
}

void read_cards(const std::filesystem::path& path, const GmshReadOptions& options, Cards& read) {
  Reader(path.parent_path(), options, read).read(path, 0);
  if (read.cards.empty())
    throw InputError(path, 1,
                     "expected a deck of keywords such as *NODE, but found " +
                         describe_start(read.files[0].text));
}

}  // namespace sheaf::formats::detail::deck

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sheaf::report {

/// Markup that this layer made. Everything else that reaches a page is escaped.
struct Html {
  std::string markup;
};

std::string escape(std::string_view text);

using Table = std::vector<std::vector<std::string>>;

/// One self-contained page.
class Report {
 public:
  void add_message(std::string_view text, bool failure);
  void add_figure(std::string_view heading, const Html& figure, std::string_view caption);
  void add_table(std::string_view heading, const Table& rows);
  /// Above the other cards and as wide as the page. The first row is the header.
  void add_leading_table(std::string_view heading, const Table& rows);
  /// As wide as the page.
  void add_wide_figure(std::string_view heading, const Html& figure, std::string_view caption);
  void add_wide_table(std::string_view heading, const Table& rows);
  void add_listing(std::string_view heading, std::string_view text);
  void append(const Report& other) { messages_ += other.messages_, cards_ += other.cards_; }

  [[nodiscard]] std::string page(std::string_view title) const;

 private:
  std::string messages_;
  std::string cards_;
};

}  // namespace sheaf::report

#include "fault.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <string>

namespace AscendC::Sim {

namespace {

// Breaking one of these risks a wrong result on the chip, but no stray access on the host.
constexpr std::string_view kSurvivableRules[] = {
    "missing event",    "missing barrier",      "race between cores", "shared cache line",
    "stale cache line", "operand overlap",      "flag set twice",     "flag left set",
    "scalar flag held", "atomic mode left set", "rounding mode",      "workspace"};

std::string Describe(const char* rule, const char* format, va_list arguments) {
  char detail[1024];
  std::vsnprintf(detail, sizeof(detail), format, arguments);
  const Site& site = culprit.site;
  return std::string(site.file) + ":" + std::to_string(site.line) + ": core " +
         std::to_string(culprit.core) + ": " + rule + ": " + site.api + ": " + detail;
}

}  // namespace

Culprit culprit;
FaultLog* fault_log = nullptr;

void Fail(const char* rule, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const std::string text = Describe(rule, format, arguments);
  va_end(arguments);
  throw Fault(text);
}

void Complain(const char* rule, const char* format, ...) {
  const bool goes_on =
      fault_log && std::count(std::begin(kSurvivableRules), std::end(kSurvivableRules), rule);
  if (goes_on && !fault_log->seen.emplace(culprit.site.file, culprit.site.line, rule).second)
    return;
  va_list arguments;
  va_start(arguments, format);
  const std::string text = Describe(rule, format, arguments);
  va_end(arguments);
  if (!goes_on) throw Fault(text);
  std::fprintf(stderr, "%s\n", text.c_str());
  fault_log->text += text + "\n";
}

void FailAssertion(const Site& site, const char* condition) {
  culprit.site = site;
  Fail("assertion", "%s is false", condition);
}

}  // namespace AscendC::Sim

#include "fault.h"

#include <cstdarg>
#include <cstdio>
#include <string>

namespace AscendC::Sim {

Culprit culprit;

void Fail(const char* rule, const char* format, ...) {
  char detail[1024];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(detail, sizeof(detail), format, arguments);
  va_end(arguments);
  const Site& site = culprit.site;
  throw Fault(std::string(site.file) + ":" + std::to_string(site.line) + ": core " +
              std::to_string(culprit.core) + ": " + rule + ": " + site.api + ": " + detail);
}

void FailAssertion(const Site& site, const char* condition) {
  culprit.site = site;
  Fail("assertion", "%s is false", condition);
}

}  // namespace AscendC::Sim

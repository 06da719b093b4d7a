#pragma once

#include <string>

/// What a file's extension says that it holds.
namespace pairfuse {

bool is_gzipped(const std::string& path);

/// In lower case, and before any .gz.
std::string content_extension(const std::string& path);

/// Throws InputError, with a way on, for a workbook or another kind of file that is not text.
void refuse_other_formats(const std::string& path);

}  // namespace pairfuse

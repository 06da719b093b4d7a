#include "io/file_kinds.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "base/names.hpp"
#include "pairfuse/error.hpp"

namespace pairfuse {
namespace {

struct OtherFormat {
  std::string_view extensions;  // Each with a space after it.
  std::string_view name;
  std::string_view way_on;
};

constexpr std::array<OtherFormat, 11> kOtherFormats{{
    {".xlsx .xlsm .xlsb .xls .ods .numbers ", "a workbook", "save the sheet as CSV"},
    {".dta ", "a Stata file", "save it as CSV, with Stata's export delimited"},
    {".sav .zsav ", "an SPSS file", "save it as CSV"},
    {".sas7bdat .xpt ", "a SAS file", "save it as CSV, with PROC EXPORT"},
    {".rds .rda .rdata ", "an R data file", "save the table with write.csv"},
    {".parquet .pq ", "a Parquet file", "save it as CSV, as with pandas.read_parquet(...).to_csv(...)"},
    {".feather .arrow .pkl .pickle .npy .npz ", "an Arrow, pickle or NumPy file", "save it as CSV or HDF5"},
    {".shp .shx .dbf ", "part of a shapefile",
     "save its table as CSV and its neighbours as a GAL file, as GeoDa can"},
    {".gpkg .geojson ", "a map layer",
     "save its table as CSV and its neighbours as a GAL file, as GeoDa can"},
    {".png .jpg .jpeg .gif .bmp .tif .tiff .webp ", "an image",
     "save a table with a row per pixel, line by line, and give --graph grid:HEIGHT,WIDTH"},
    {".zip .tar .tgz .bz2 .xz .zst .7z .rar ", "an archive",
     "unpack it first; only a single gzipped file is read"},
}};

std::string extension_of(const std::filesystem::path& path) { return folded(path.extension().string()); }

}  // namespace

bool is_gzipped(const std::string& path) { return extension_of(path) == ".gz"; }

std::string content_extension(const std::string& path) {
  return extension_of(is_gzipped(path) ? std::filesystem::path(path).stem() : std::filesystem::path(path));
}

void refuse_other_formats(const std::string& path) {
  const std::string extension = content_extension(path);
  for (const OtherFormat& format : kOtherFormats) {
    if (!extension.empty() && format.extensions.find(extension + " ") != std::string_view::npos)
      throw InputError(fmt::format("{}: this is {}, not a text table; {}", path, format.name, format.way_on));
  }
}

}  // namespace pairfuse

# The CMake files of the ROS wheels under the prefix `ros` name folders of the machine that built them.
file(GLOB exports "${ros}/share/*/cmake/export_*_pyExport.cmake")
foreach(export IN LISTS exports)
  file(READ "${export}" text)
  string(REGEX REPLACE "\"/opt/python/[^\"]*\"" "\"\"" mended "${text}")
  if(NOT mended STREQUAL text)
    # An installer may have linked the file to its cache.
    file(REMOVE "${export}")
    file(WRITE "${export}" "${mended}")
  endif()
endforeach()

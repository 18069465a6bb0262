# A project whose directories each find the installed package, twice, and use the compiled mode.
cmake_minimum_required(VERSION 3.22)
project(siblings LANGUAGES CXX)
enable_testing()

foreach(part first second)
  add_subdirectory(part ${part})
endforeach()

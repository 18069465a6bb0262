cmake_minimum_required(VERSION 3.22)
project(round_trip LANGUAGES CXX)

find_package(sandsync REQUIRED)

add_executable(round_trip round_trip.cpp)
foreach(component core json async toolkit ssh store http)
  if(TARGET sandsync::${component})
    string(TOUPPER ${component} upper)
    target_compile_definitions(round_trip PRIVATE WITH_${upper})
    target_link_libraries(round_trip PRIVATE sandsync::${component})
  endif()
endforeach()

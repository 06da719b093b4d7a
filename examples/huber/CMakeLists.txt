cmake_minimum_required(VERSION 3.25)
project(huber LANGUAGES CXX)

if(NOT TARGET pairfuse::pairfuse)
  find_package(pairfuse 0.1 REQUIRED)
endif()
add_executable(huber main.cpp)
target_link_libraries(huber PRIVATE pairfuse::pairfuse)

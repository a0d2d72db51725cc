cmake_minimum_required(VERSION 3.18)
project(moe_engine LANGUAGES CXX)

option(USE_EMULATOR "Link the emulator's ACL library instead of CANN's" OFF)
set(LINKAGE shared CACHE STRING "How to link ascend-aot: shared or static")

find_package(ascend-aot 0.1 REQUIRED)

add_executable(moe_engine main.cpp)
target_compile_features(moe_engine PRIVATE cxx_std_17)

# The engine links ACL itself. ascend-aot then uses that same library.
if(USE_EMULATOR)
  find_library(ACL_LIBRARY acl_rt PATH_SUFFIXES ascend-aot/emulator REQUIRED)
  target_compile_definitions(moe_engine PRIVATE WITHOUT_CANN)
else()
  set(CANN "$ENV{ASCEND_HOME_PATH}")
  if(NOT CANN)
    message(FATAL_ERROR "Source CANN's set_env.sh, or configure with -DUSE_EMULATOR=ON")
  endif()
  find_library(ACL_LIBRARY acl_rt PATHS "${CANN}/lib64" NO_DEFAULT_PATH REQUIRED)
  target_include_directories(moe_engine SYSTEM PRIVATE "${CANN}/include")
endif()
target_link_libraries(moe_engine PRIVATE ascend-aot::${LINKAGE} "${ACL_LIBRARY}")

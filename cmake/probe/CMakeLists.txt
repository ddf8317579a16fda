# Configures only if a usable Kokkos is installed; scripts/setup fetches one otherwise.
cmake_minimum_required(VERSION 3.25)
project(probe LANGUAGES CXX)
include(../FindUsableKokkos.cmake)

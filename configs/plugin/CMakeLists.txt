# Copy this folder anywhere; experiment.toml says how to build and run it.
cmake_minimum_required(VERSION 3.25)
project(net LANGUAGES C CXX)

find_package(cleanfold REQUIRED)
cleanfold_add_plugin(net net.cpp)

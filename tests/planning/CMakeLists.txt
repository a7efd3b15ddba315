cleanfold_tests(planning
  SOURCES hardware_test.cpp init_test.cpp reconcile_test.cpp segmentation_plan_test.cpp
  LINK cleanfold_planning cleanfold_made_up_run)

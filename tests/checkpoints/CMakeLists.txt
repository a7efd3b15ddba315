cleanfold_tests(hub SOURCES hub_test.cpp mock_server.cpp LINK cleanfold_hub)

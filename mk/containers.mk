# The packages in a guest with a real kernel, Podman and systemd. docs/testing.md describes it.
test-containers: setup-test
	@packaging/install-deps roots guest dist-test
	@tests/tools/install jdks
	@$(MAKE_SERIAL) dist DIST_ARCHES=x86_64
	@tests/containers/make-guest .tools/guest
	TEST_BUILD=$(BUILD) PYTHONPATH=tests/dist $(VENV)/python -m pytest --quiet $(PYTEST_FLAGS) tests/containers

.PHONY: test-containers

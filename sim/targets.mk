.PHONY: check-cann test-chips

# Needs the headers of a CANN toolkit: in its default place, or at ASCEND_HOME_PATH.
check-cann: $(VENV)
	$(PYTHON) -m sim.typecheck

# The whole contract suite on the chips of which `make test` runs only a share.
test-chips: build
	for chip in 310p 950 910a; do \
	  $(PYTHON) -m sim --chip $$chip -m pytest -q tests/contract -m npu || exit; \
	done

.PHONY: check-cann

# Needs the headers of a CANN toolkit: in its default place, or at ASCEND_HOME_PATH.
check-cann: $(VENV)
	$(PYTHON) -m sim.typecheck

.PHONY: calibrate
calibrate: $(VENV)  ## Compare the simulator's timing model with the vendor's published times
	$(PYTHON) -m sim.calibration

# Runs the manual's lines for ONNX Runtime and PyTorch, and compares their answers with /predict.
.PHONY: test-exports
test-exports: $(BUILD)/descentd $(PYTHON_TO_MAKE)
	@PYTHONPATH=tests/bench $(PYTHON) tests/exports/check_exports.py $<

# The C structs of ONNX's messages are generated from the schema that libonnx-dev installs.
ONNX_SCHEMA ?= /usr/include/onnx/onnx.proto
ONNX_MESSAGES := $(BUILD)/generated/onnx.pb-c
ONNX_FLAGS := -isystem $(BUILD)/generated

$(ONNX_MESSAGES).c $(ONNX_MESSAGES).h &: $(ONNX_SCHEMA)
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $(<F)

$(ONNX_MESSAGES).o: $(ONNX_MESSAGES).c
	$(CC) $(SANITIZERS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(BUILD)/libservice.a: $(ONNX_MESSAGES).o

ONNX_USERS := $(call objects,api/onnx/graph.c tests/api/test_onnx.c)
$(ONNX_USERS): $(ONNX_MESSAGES).h
$(ONNX_USERS): COMMON_FLAGS += $(ONNX_FLAGS)

# Generated from upstream's headers by `llama-build matrix --write`. Do not edit.
# ruff: noqa: E501
# fmt: off
"""The C API of llama.cpp, mtmd and ggml. The first call of a function loads the natives."""

import ctypes as _c

from llama._binding import Function as _Function

ABI = "3f6d358c9e5e18c1"

GGML_FILE_MAGIC = 1734831468
GGML_FILE_VERSION = 2
GGML_QNT_VERSION = 2
GGML_QNT_VERSION_FACTOR = 1000
GGML_MAX_DIMS = 4
GGML_MAX_PARAMS = 2048
GGML_MAX_SRC = 10
GGML_MAX_N_THREADS = 512
GGML_MAX_OP_PARAMS = 64
GGML_MAX_NAME = 64
GGML_DEFAULT_N_THREADS = 4
GGML_DEFAULT_GRAPH_SIZE = 2048
GGML_MEM_ALIGN = 16
GGML_EXIT_SUCCESS = 0
GGML_EXIT_ABORTED = 1
GGML_ROPE_TYPE_NORMAL = 0
GGML_ROPE_TYPE_NEOX = 2
GGML_ROPE_TYPE_MROPE = 8
GGML_ROPE_TYPE_VISION = 24
GGML_ROPE_TYPE_IMROPE = 40
GGML_MROPE_SECTIONS = 4
GGML_N_TASKS_MAX = -1
GGML_BACKEND_META_MAX_DEVICES = 16
GGUF_MAGIC = b'GGUF'
GGUF_VERSION = 3
GGUF_KEY_GENERAL_ALIGNMENT = b'general.alignment'
GGUF_DEFAULT_ALIGNMENT = 32
LLAMA_DEFAULT_SEED = 4294967295
LLAMA_TOKEN_NULL = -1
LLAMA_FILE_MAGIC_GGLA = 1734831201
LLAMA_FILE_MAGIC_GGSN = 1734833006
LLAMA_FILE_MAGIC_GGSQ = 1734833009
LLAMA_SESSION_MAGIC = 1734833006
LLAMA_SESSION_VERSION = 11
LLAMA_STATE_SEQ_MAGIC = 1734833009
LLAMA_STATE_SEQ_VERSION = 4
LLAMA_STATE_SEQ_FLAGS_NONE = 0
LLAMA_STATE_SEQ_FLAGS_SWA_ONLY = 1
LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY = 1
LLAMA_STATE_SEQ_FLAGS_ON_DEVICE = 2
LLAMA_DRY_MAX_SEQ_BREAKERS = 64
GGML_STATUS_ALLOC_FAILED = -2
GGML_STATUS_FAILED = -1
GGML_STATUS_SUCCESS = 0
GGML_STATUS_ABORTED = 1
GGML_TYPE_F32 = 0
GGML_TYPE_F16 = 1
GGML_TYPE_Q4_0 = 2
GGML_TYPE_Q4_1 = 3
GGML_TYPE_Q5_0 = 6
GGML_TYPE_Q5_1 = 7
GGML_TYPE_Q8_0 = 8
GGML_TYPE_Q8_1 = 9
GGML_TYPE_Q2_K = 10
GGML_TYPE_Q3_K = 11
GGML_TYPE_Q4_K = 12
GGML_TYPE_Q5_K = 13
GGML_TYPE_Q6_K = 14
GGML_TYPE_Q8_K = 15
GGML_TYPE_IQ2_XXS = 16
GGML_TYPE_IQ2_XS = 17
GGML_TYPE_IQ3_XXS = 18
GGML_TYPE_IQ1_S = 19
GGML_TYPE_IQ4_NL = 20
GGML_TYPE_IQ3_S = 21
GGML_TYPE_IQ2_S = 22
GGML_TYPE_IQ4_XS = 23
GGML_TYPE_I8 = 24
GGML_TYPE_I16 = 25
GGML_TYPE_I32 = 26
GGML_TYPE_I64 = 27
GGML_TYPE_F64 = 28
GGML_TYPE_IQ1_M = 29
GGML_TYPE_BF16 = 30
GGML_TYPE_TQ1_0 = 34
GGML_TYPE_TQ2_0 = 35
GGML_TYPE_MXFP4 = 39
GGML_TYPE_NVFP4 = 40
GGML_TYPE_Q1_0 = 41
GGML_TYPE_Q2_0 = 42
GGML_TYPE_F8_E4M3 = 43
GGML_TYPE_COUNT = 44
GGML_PREC_UNDEFINED = 0
GGML_PREC_F32 = 10
GGML_PREC_BF16 = 15
GGML_PREC_F16 = 20
GGML_PREC_Q8 = 30
GGML_PREC_Q4 = 40
GGML_HINT_NONE = 0
GGML_HINT_SRC0_IS_HADAMARD = 1
GGML_FTYPE_UNKNOWN = -1
GGML_FTYPE_ALL_F32 = 0
GGML_FTYPE_MOSTLY_F16 = 1
GGML_FTYPE_MOSTLY_Q4_0 = 2
GGML_FTYPE_MOSTLY_Q4_1 = 3
GGML_FTYPE_MOSTLY_Q4_1_SOME_F16 = 4
GGML_FTYPE_MOSTLY_Q8_0 = 7
GGML_FTYPE_MOSTLY_Q5_0 = 8
GGML_FTYPE_MOSTLY_Q5_1 = 9
GGML_FTYPE_MOSTLY_Q2_K = 10
GGML_FTYPE_MOSTLY_Q3_K = 11
GGML_FTYPE_MOSTLY_Q4_K = 12
GGML_FTYPE_MOSTLY_Q5_K = 13
GGML_FTYPE_MOSTLY_Q6_K = 14
GGML_FTYPE_MOSTLY_IQ2_XXS = 15
GGML_FTYPE_MOSTLY_IQ2_XS = 16
GGML_FTYPE_MOSTLY_IQ3_XXS = 17
GGML_FTYPE_MOSTLY_IQ1_S = 18
GGML_FTYPE_MOSTLY_IQ4_NL = 19
GGML_FTYPE_MOSTLY_IQ3_S = 20
GGML_FTYPE_MOSTLY_IQ2_S = 21
GGML_FTYPE_MOSTLY_IQ4_XS = 22
GGML_FTYPE_MOSTLY_IQ1_M = 23
GGML_FTYPE_MOSTLY_BF16 = 24
GGML_FTYPE_MOSTLY_MXFP4 = 25
GGML_FTYPE_MOSTLY_NVFP4 = 26
GGML_FTYPE_MOSTLY_Q1_0 = 27
GGML_FTYPE_MOSTLY_Q2_0 = 28
GGML_FTYPE_MOSTLY_F8_E4M3 = 29
GGML_OP_NONE = 0
GGML_OP_DUP = 1
GGML_OP_ADD = 2
GGML_OP_ADD_ID = 3
GGML_OP_ACC = 4
GGML_OP_SUB = 5
GGML_OP_MUL = 6
GGML_OP_DIV = 7
GGML_OP_SQR = 8
GGML_OP_SQRT = 9
GGML_OP_LOG = 10
GGML_OP_SIN = 11
GGML_OP_COS = 12
GGML_OP_SUM = 13
GGML_OP_SUM_ROWS = 14
GGML_OP_CUMSUM = 15
GGML_OP_MEAN = 16
GGML_OP_ARGMAX = 17
GGML_OP_COUNT_EQUAL = 18
GGML_OP_REPEAT = 19
GGML_OP_REPEAT_BACK = 20
GGML_OP_CONCAT = 21
GGML_OP_SILU_BACK = 22
GGML_OP_NORM = 23
GGML_OP_RMS_NORM = 24
GGML_OP_RMS_NORM_BACK = 25
GGML_OP_GROUP_NORM = 26
GGML_OP_L2_NORM = 27
GGML_OP_MUL_MAT = 28
GGML_OP_MUL_MAT_ID = 29
GGML_OP_OUT_PROD = 30
GGML_OP_SCALE = 31
GGML_OP_SET = 32
GGML_OP_CPY = 33
GGML_OP_CONT = 34
GGML_OP_RESHAPE = 35
GGML_OP_VIEW = 36
GGML_OP_PERMUTE = 37
GGML_OP_TRANSPOSE = 38
GGML_OP_GET_ROWS = 39
GGML_OP_GET_ROWS_BACK = 40
GGML_OP_SET_ROWS = 41
GGML_OP_DIAG = 42
GGML_OP_SOFT_MAX = 43
GGML_OP_SOFT_MAX_BACK = 44
GGML_OP_ROPE = 45
GGML_OP_ROPE_BACK = 46
GGML_OP_CLAMP = 47
GGML_OP_CONV_TRANSPOSE_1D = 48
GGML_OP_IM2COL = 49
GGML_OP_IM2COL_BACK = 50
GGML_OP_IM2COL_3D = 51
GGML_OP_COL2IM_1D = 52
GGML_OP_CONV_2D = 53
GGML_OP_CONV_3D = 54
GGML_OP_CONV_2D_DW = 55
GGML_OP_CONV_TRANSPOSE_2D = 56
GGML_OP_POOL_1D = 57
GGML_OP_POOL_2D = 58
GGML_OP_POOL_2D_BACK = 59
GGML_OP_UPSCALE = 60
GGML_OP_PAD = 61
GGML_OP_PAD_REFLECT_1D = 62
GGML_OP_ROLL = 63
GGML_OP_ARANGE = 64
GGML_OP_TIMESTEP_EMBEDDING = 65
GGML_OP_ARGSORT = 66
GGML_OP_TOP_K = 67
GGML_OP_LEAKY_RELU = 68
GGML_OP_TRI = 69
GGML_OP_FILL = 70
GGML_OP_FLASH_ATTN_EXT = 71
GGML_OP_FLASH_ATTN_BACK = 72
GGML_OP_SSM_CONV = 73
GGML_OP_SSM_SCAN = 74
GGML_OP_WIN_PART = 75
GGML_OP_WIN_UNPART = 76
GGML_OP_GET_REL_POS = 77
GGML_OP_ADD_REL_POS = 78
GGML_OP_RWKV_WKV6 = 79
GGML_OP_GATED_LINEAR_ATTN = 80
GGML_OP_RWKV_WKV7 = 81
GGML_OP_SOLVE_TRI = 82
GGML_OP_GATED_DELTA_NET = 83
GGML_OP_LIGHTNING_INDEXER = 84
GGML_OP_DSV4_HC_COMB = 85
GGML_OP_DSV4_HC_PRE = 86
GGML_OP_DSV4_HC_POST = 87
GGML_OP_TOP_K_MASK = 88
GGML_OP_UNARY = 89
GGML_OP_MAP_CUSTOM1 = 90
GGML_OP_MAP_CUSTOM2 = 91
GGML_OP_MAP_CUSTOM3 = 92
GGML_OP_CUSTOM = 93
GGML_OP_CROSS_ENTROPY_LOSS = 94
GGML_OP_CROSS_ENTROPY_LOSS_BACK = 95
GGML_OP_OPT_STEP_ADAMW = 96
GGML_OP_OPT_STEP_SGD = 97
GGML_OP_GLU = 98
GGML_OP_SLEEP = 99
GGML_OP_SIGMOID_BACK = 100
GGML_OP_COUNT = 101
GGML_UNARY_OP_ABS = 0
GGML_UNARY_OP_SGN = 1
GGML_UNARY_OP_NEG = 2
GGML_UNARY_OP_STEP = 3
GGML_UNARY_OP_TANH = 4
GGML_UNARY_OP_ELU = 5
GGML_UNARY_OP_RELU = 6
GGML_UNARY_OP_SIGMOID = 7
GGML_UNARY_OP_GELU = 8
GGML_UNARY_OP_GELU_QUICK = 9
GGML_UNARY_OP_SILU = 10
GGML_UNARY_OP_HARDSWISH = 11
GGML_UNARY_OP_HARDSIGMOID = 12
GGML_UNARY_OP_EXP = 13
GGML_UNARY_OP_EXPM1 = 14
GGML_UNARY_OP_SOFTPLUS = 15
GGML_UNARY_OP_GELU_ERF = 16
GGML_UNARY_OP_XIELU = 17
GGML_UNARY_OP_FLOOR = 18
GGML_UNARY_OP_CEIL = 19
GGML_UNARY_OP_ROUND = 20
GGML_UNARY_OP_TRUNC = 21
GGML_UNARY_OP_COUNT = 22
GGML_GLU_OP_REGLU = 0
GGML_GLU_OP_GEGLU = 1
GGML_GLU_OP_SWIGLU = 2
GGML_GLU_OP_SWIGLU_OAI = 3
GGML_GLU_OP_GEGLU_ERF = 4
GGML_GLU_OP_GEGLU_QUICK = 5
GGML_GLU_OP_SWIGLU_CLAMP = 6
GGML_GLU_OP_COUNT = 7
GGML_OBJECT_TYPE_TENSOR = 0
GGML_OBJECT_TYPE_GRAPH = 1
GGML_OBJECT_TYPE_WORK_BUFFER = 2
GGML_LOG_LEVEL_NONE = 0
GGML_LOG_LEVEL_DEBUG = 1
GGML_LOG_LEVEL_INFO = 2
GGML_LOG_LEVEL_WARN = 3
GGML_LOG_LEVEL_ERROR = 4
GGML_LOG_LEVEL_CONT = 5
GGML_TENSOR_FLAG_INPUT = 1
GGML_TENSOR_FLAG_OUTPUT = 2
GGML_TENSOR_FLAG_PARAM = 4
GGML_TENSOR_FLAG_LOSS = 8
GGML_TENSOR_FLAG_COMPUTE = 16
GGML_TRI_TYPE_UPPER_DIAG = 0
GGML_TRI_TYPE_UPPER = 1
GGML_TRI_TYPE_LOWER_DIAG = 2
GGML_TRI_TYPE_LOWER = 3
GGML_OP_POOL_MAX = 0
GGML_OP_POOL_AVG = 1
GGML_OP_POOL_COUNT = 2
GGML_SCALE_MODE_NEAREST = 0
GGML_SCALE_MODE_BILINEAR = 1
GGML_SCALE_MODE_BICUBIC = 2
GGML_SCALE_MODE_COUNT = 3
GGML_SCALE_FLAG_ALIGN_CORNERS = 256
GGML_SCALE_FLAG_ANTIALIAS = 512
GGML_SORT_ORDER_ASC = 0
GGML_SORT_ORDER_DESC = 1
GGML_SCHED_PRIO_LOW = -1
GGML_SCHED_PRIO_NORMAL = 0
GGML_SCHED_PRIO_MEDIUM = 1
GGML_SCHED_PRIO_HIGH = 2
GGML_SCHED_PRIO_REALTIME = 3
GGML_BACKEND_BUFFER_USAGE_ANY = 0
GGML_BACKEND_BUFFER_USAGE_WEIGHTS = 1
GGML_BACKEND_BUFFER_USAGE_COMPUTE = 2
GGML_BACKEND_DEVICE_TYPE_CPU = 0
GGML_BACKEND_DEVICE_TYPE_GPU = 1
GGML_BACKEND_DEVICE_TYPE_IGPU = 2
GGML_BACKEND_DEVICE_TYPE_ACCEL = 3
GGML_BACKEND_DEVICE_TYPE_META = 4
GGML_BACKEND_SPLIT_AXIS_0 = 0
GGML_BACKEND_SPLIT_AXIS_1 = 1
GGML_BACKEND_SPLIT_AXIS_2 = 2
GGML_BACKEND_SPLIT_AXIS_3 = 3
GGML_BACKEND_SPLIT_AXIS_MIRRORED = 10
GGML_BACKEND_SPLIT_AXIS_PARTIAL = 11
GGML_BACKEND_SPLIT_AXIS_NONE = 98
GGML_BACKEND_SPLIT_AXIS_UNKNOWN = 99
GGML_NUMA_STRATEGY_DISABLED = 0
GGML_NUMA_STRATEGY_DISTRIBUTE = 1
GGML_NUMA_STRATEGY_ISOLATE = 2
GGML_NUMA_STRATEGY_NUMACTL = 3
GGML_NUMA_STRATEGY_MIRROR = 4
GGML_NUMA_STRATEGY_COUNT = 5
GGML_OPT_LOSS_TYPE_MEAN = 0
GGML_OPT_LOSS_TYPE_SUM = 1
GGML_OPT_LOSS_TYPE_CROSS_ENTROPY = 2
GGML_OPT_LOSS_TYPE_MEAN_SQUARED_ERROR = 3
GGML_OPT_BUILD_TYPE_FORWARD = 10
GGML_OPT_BUILD_TYPE_GRAD = 20
GGML_OPT_BUILD_TYPE_OPT = 30
GGML_OPT_OPTIMIZER_TYPE_ADAMW = 0
GGML_OPT_OPTIMIZER_TYPE_SGD = 1
GGML_OPT_OPTIMIZER_TYPE_COUNT = 2
GGUF_TYPE_UINT8 = 0
GGUF_TYPE_INT8 = 1
GGUF_TYPE_UINT16 = 2
GGUF_TYPE_INT16 = 3
GGUF_TYPE_UINT32 = 4
GGUF_TYPE_INT32 = 5
GGUF_TYPE_FLOAT32 = 6
GGUF_TYPE_BOOL = 7
GGUF_TYPE_STRING = 8
GGUF_TYPE_ARRAY = 9
GGUF_TYPE_UINT64 = 10
GGUF_TYPE_INT64 = 11
GGUF_TYPE_FLOAT64 = 12
GGUF_TYPE_COUNT = 13
LLAMA_VOCAB_TYPE_NONE = 0
LLAMA_VOCAB_TYPE_SPM = 1
LLAMA_VOCAB_TYPE_BPE = 2
LLAMA_VOCAB_TYPE_WPM = 3
LLAMA_VOCAB_TYPE_UGM = 4
LLAMA_VOCAB_TYPE_RWKV = 5
LLAMA_VOCAB_TYPE_PLAMO2 = 6
LLAMA_VOCAB_TYPE_TEST = 7
LLAMA_VOCAB_TYPE_PLAMO3 = 8
LLAMA_ROPE_TYPE_NONE = -1
LLAMA_ROPE_TYPE_NORM = 0
LLAMA_ROPE_TYPE_NEOX = 2
LLAMA_ROPE_TYPE_MROPE = 8
LLAMA_ROPE_TYPE_IMROPE = 40
LLAMA_ROPE_TYPE_VISION = 24
LLAMA_TOKEN_TYPE_UNDEFINED = 0
LLAMA_TOKEN_TYPE_NORMAL = 1
LLAMA_TOKEN_TYPE_UNKNOWN = 2
LLAMA_TOKEN_TYPE_CONTROL = 3
LLAMA_TOKEN_TYPE_USER_DEFINED = 4
LLAMA_TOKEN_TYPE_UNUSED = 5
LLAMA_TOKEN_TYPE_BYTE = 6
LLAMA_TOKEN_ATTR_UNDEFINED = 0
LLAMA_TOKEN_ATTR_UNKNOWN = 1
LLAMA_TOKEN_ATTR_UNUSED = 2
LLAMA_TOKEN_ATTR_NORMAL = 4
LLAMA_TOKEN_ATTR_CONTROL = 8
LLAMA_TOKEN_ATTR_USER_DEFINED = 16
LLAMA_TOKEN_ATTR_BYTE = 32
LLAMA_TOKEN_ATTR_NORMALIZED = 64
LLAMA_TOKEN_ATTR_LSTRIP = 128
LLAMA_TOKEN_ATTR_RSTRIP = 256
LLAMA_TOKEN_ATTR_SINGLE_WORD = 512
LLAMA_FTYPE_ALL_F32 = 0
LLAMA_FTYPE_MOSTLY_F16 = 1
LLAMA_FTYPE_MOSTLY_Q4_0 = 2
LLAMA_FTYPE_MOSTLY_Q4_1 = 3
LLAMA_FTYPE_MOSTLY_Q8_0 = 7
LLAMA_FTYPE_MOSTLY_Q5_0 = 8
LLAMA_FTYPE_MOSTLY_Q5_1 = 9
LLAMA_FTYPE_MOSTLY_Q2_K = 10
LLAMA_FTYPE_MOSTLY_Q3_K_S = 11
LLAMA_FTYPE_MOSTLY_Q3_K_M = 12
LLAMA_FTYPE_MOSTLY_Q3_K_L = 13
LLAMA_FTYPE_MOSTLY_Q4_K_S = 14
LLAMA_FTYPE_MOSTLY_Q4_K_M = 15
LLAMA_FTYPE_MOSTLY_Q5_K_S = 16
LLAMA_FTYPE_MOSTLY_Q5_K_M = 17
LLAMA_FTYPE_MOSTLY_Q6_K = 18
LLAMA_FTYPE_MOSTLY_IQ2_XXS = 19
LLAMA_FTYPE_MOSTLY_IQ2_XS = 20
LLAMA_FTYPE_MOSTLY_Q2_K_S = 21
LLAMA_FTYPE_MOSTLY_IQ3_XS = 22
LLAMA_FTYPE_MOSTLY_IQ3_XXS = 23
LLAMA_FTYPE_MOSTLY_IQ1_S = 24
LLAMA_FTYPE_MOSTLY_IQ4_NL = 25
LLAMA_FTYPE_MOSTLY_IQ3_S = 26
LLAMA_FTYPE_MOSTLY_IQ3_M = 27
LLAMA_FTYPE_MOSTLY_IQ2_S = 28
LLAMA_FTYPE_MOSTLY_IQ2_M = 29
LLAMA_FTYPE_MOSTLY_IQ4_XS = 30
LLAMA_FTYPE_MOSTLY_IQ1_M = 31
LLAMA_FTYPE_MOSTLY_BF16 = 32
LLAMA_FTYPE_MOSTLY_TQ1_0 = 36
LLAMA_FTYPE_MOSTLY_TQ2_0 = 37
LLAMA_FTYPE_MOSTLY_MXFP4_MOE = 38
LLAMA_FTYPE_MOSTLY_NVFP4 = 39
LLAMA_FTYPE_MOSTLY_Q1_0 = 40
LLAMA_FTYPE_MOSTLY_Q2_0 = 41
LLAMA_FTYPE_MOSTLY_F8_E4M3 = 42
LLAMA_FTYPE_GUESSED = 1024
LLAMA_ROPE_SCALING_TYPE_UNSPECIFIED = -1
LLAMA_ROPE_SCALING_TYPE_NONE = 0
LLAMA_ROPE_SCALING_TYPE_LINEAR = 1
LLAMA_ROPE_SCALING_TYPE_YARN = 2
LLAMA_ROPE_SCALING_TYPE_LONGROPE = 3
LLAMA_ROPE_SCALING_TYPE_MAX_VALUE = 3
LLAMA_POOLING_TYPE_UNSPECIFIED = -1
LLAMA_POOLING_TYPE_NONE = 0
LLAMA_POOLING_TYPE_MEAN = 1
LLAMA_POOLING_TYPE_CLS = 2
LLAMA_POOLING_TYPE_LAST = 3
LLAMA_POOLING_TYPE_RANK = 4
LLAMA_ATTENTION_TYPE_UNSPECIFIED = -1
LLAMA_ATTENTION_TYPE_CAUSAL = 0
LLAMA_ATTENTION_TYPE_NON_CAUSAL = 1
LLAMA_FLASH_ATTN_TYPE_AUTO = -1
LLAMA_FLASH_ATTN_TYPE_DISABLED = 0
LLAMA_FLASH_ATTN_TYPE_ENABLED = 1
LLAMA_SPLIT_MODE_NONE = 0
LLAMA_SPLIT_MODE_LAYER = 1
LLAMA_SPLIT_MODE_ROW = 2
LLAMA_SPLIT_MODE_TENSOR = 3
LLAMA_LOAD_MODE_AUTO = -1
LLAMA_LOAD_MODE_NONE = 0
LLAMA_LOAD_MODE_MMAP = 1
LLAMA_LOAD_MODE_MLOCK = 2
LLAMA_LOAD_MODE_MMAP_MLOCK = 3
LLAMA_LOAD_MODE_DIRECT_IO = 4
LLAMA_LAZY_MODE_OFF = 0
LLAMA_LAZY_MODE_AUTO = 1
LLAMA_LAZY_MODE_ON = 2
LLAMA_CONTEXT_TYPE_DEFAULT = 0
LLAMA_CONTEXT_TYPE_MTP = 1
LLAMA_DFLASH_VARIANT_NONE = -1
LLAMA_DFLASH_VARIANT_DFLASH = 0
LLAMA_DFLASH_VARIANT_DFLASH2 = 1
LLAMA_DFLASH_VARIANT_DSPARK = 2
LLAMA_DFLASH_VARIANT_LILICORR = 3
LLAMA_KV_OVERRIDE_TYPE_INT = 0
LLAMA_KV_OVERRIDE_TYPE_FLOAT = 1
LLAMA_KV_OVERRIDE_TYPE_BOOL = 2
LLAMA_KV_OVERRIDE_TYPE_STR = 3
LLAMA_MODEL_META_KEY_SAMPLING_SEQUENCE = 0
LLAMA_MODEL_META_KEY_SAMPLING_TOP_K = 1
LLAMA_MODEL_META_KEY_SAMPLING_TOP_P = 2
LLAMA_MODEL_META_KEY_SAMPLING_MIN_P = 3
LLAMA_MODEL_META_KEY_SAMPLING_XTC_PROBABILITY = 4
LLAMA_MODEL_META_KEY_SAMPLING_XTC_THRESHOLD = 5
LLAMA_MODEL_META_KEY_SAMPLING_TEMP = 6
LLAMA_MODEL_META_KEY_SAMPLING_PENALTY_LAST_N = 7
LLAMA_MODEL_META_KEY_SAMPLING_PENALTY_REPEAT = 8
LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT = 9
LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT_TAU = 10
LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT_ETA = 11
LLAMA_PROCESS_TYPE_ENCODE = 0
LLAMA_PROCESS_TYPE_DECODE = 1
MTMD_INPUT_CHUNK_TYPE_TEXT = 0
MTMD_INPUT_CHUNK_TYPE_IMAGE = 1
MTMD_INPUT_CHUNK_TYPE_AUDIO = 2
MTMD_INPUT_CHUNK_TYPE_COUNT = 3
MTMD_VIDEO_TEMPLATE_DEFAULT = 0
MTMD_VIDEO_TEMPLATE_LFM3 = 1
MTMD_VIDEO_TEMPLATE_LFM3_OMNI = 2
MTMD_VIDEO_TEMPLATE_QWEN3VL = 3
MTMD_GEN_AUDIO_TYPE_NONE = 0
MTMD_GEN_AUDIO_TYPE_QWEN3TTS = 1
MTMD_GEN_AUDIO_TYPE_POCKETTTS = 2
MTMD_GEN_AUDIO_TYPE_SOPRANO = 3
MTMD_GEN_AUDIO_TYPE_LFM3A = 4
MTMD_GEN_AUDIO_TYPE_CHATTERBOX = 5
MTMD_GEN_AUDIO_TYPE_DRAMA3 = 6
MTMD_GEN_AUDIO_TYPE_ZONOS3 = 7
MTMD_GEN_AUDIO_TYPE_YUE2 = 8
MTMD_GEN_AUDIO_TYPE_MINIMAX_MUSIC3 = 9
MTMD_GEN_AUDIO_TYPE_FISH_S2 = 10
MTMD_GEN_AUDIO_TYPE_MOSHI = 11
MTMD_GEN_AUDIO_TYPE_KOKORO = 12
MTMD_GEN_AUDIO_TYPE_TINY_VOCA = 13
MTMD_GEN_AUDIO_TYPE_VOXCPM2 = 14
MTMD_GEN_PROCESS_TYPE_GEN_CODE = 0
MTMD_GEN_PROCESS_TYPE_GEN_WAV = 1
MTMD_HELPER_MEDIA_TYPE_UNKNOWN = 0
MTMD_HELPER_MEDIA_TYPE_IMAGE = 1
MTMD_HELPER_MEDIA_TYPE_AUDIO = 2
MTMD_HELPER_MEDIA_TYPE_VIDEO = 3
MTMD_HELPER_GEN_AUDIO_OUTTYPE_PCM = 0
MTMD_HELPER_GEN_AUDIO_OUTTYPE_WAV = 1
MTMD_HELPER_GEN_AUDIO_OUT_AUTO = 0
MTMD_HELPER_GEN_AUDIO_OUT_TEXT = 1
MTMD_HELPER_GEN_AUDIO_OUT_AUDIO = 2
MTMD_HELPER_GEN_AUDIO_OUT_MIXED = 3

class ggml_bf16_t(_c.Structure):
    __slots__ = ()

class ggml_fp8_e4m3_t(_c.Structure):
    __slots__ = ()

class ggml_object(_c.Structure):
    __slots__ = ()

class ggml_context(_c.Structure):
    __slots__ = ()

class ggml_cgraph(_c.Structure):
    __slots__ = ()

class ggml_init_params(_c.Structure):
    __slots__ = ()

class ggml_backend_buffer(_c.Structure):
    __slots__ = ()

class ggml_tensor(_c.Structure):
    __slots__ = ()

class ggml_type_traits(_c.Structure):
    __slots__ = ()

class ggml_threadpool_params(_c.Structure):
    __slots__ = ()

class ggml_threadpool(_c.Structure):
    __slots__ = ()

class ggml_backend_buffer_type(_c.Structure):
    __slots__ = ()

class ggml_backend(_c.Structure):
    __slots__ = ()

class ggml_tallocr(_c.Structure):
    __slots__ = ()

class ggml_gallocr(_c.Structure):
    __slots__ = ()

class ggml_backend_event(_c.Structure):
    __slots__ = ()

class ggml_backend_reg(_c.Structure):
    __slots__ = ()

class ggml_backend_device(_c.Structure):
    __slots__ = ()

class ggml_backend_dev_caps(_c.Structure):
    __slots__ = ()

class ggml_backend_dev_props(_c.Structure):
    __slots__ = ()

class ggml_backend_feature(_c.Structure):
    __slots__ = ()

class ggml_backend_sched(_c.Structure):
    __slots__ = ()

class ggml_backend_meta_split_state(_c.Structure):
    __slots__ = ()

class struct_ggml_backend_graph_copy(_c.Structure):
    __slots__ = ()

class ggml_cplan(_c.Structure):
    __slots__ = ()

class ggml_type_traits_cpu(_c.Structure):
    __slots__ = ()

class ggml_opt_dataset(_c.Structure):
    __slots__ = ()

class ggml_opt_context(_c.Structure):
    __slots__ = ()

class ggml_opt_result(_c.Structure):
    __slots__ = ()

class ggml_opt_optimizer_params_adamw(_c.Structure):
    __slots__ = ()

class ggml_opt_optimizer_params_sgd(_c.Structure):
    __slots__ = ()

class ggml_opt_optimizer_params(_c.Structure):
    __slots__ = ()

class ggml_opt_params(_c.Structure):
    __slots__ = ()

class gguf_context(_c.Structure):
    __slots__ = ()

class gguf_init_params(_c.Structure):
    __slots__ = ()

class llama_vocab(_c.Structure):
    __slots__ = ()

class llama_model(_c.Structure):
    __slots__ = ()

class llama_context(_c.Structure):
    __slots__ = ()

class llama_memory_i(_c.Structure):
    __slots__ = ()

class llama_token_data(_c.Structure):
    __slots__ = ()

class llama_token_data_array(_c.Structure):
    __slots__ = ()

class llama_batch(_c.Structure):
    __slots__ = ()

class llama_model_kv_override_2(_c.Union):
    __slots__ = ()

class llama_model_kv_override(_c.Structure):
    __slots__ = ()

class llama_model_tensor_buft_override(_c.Structure):
    __slots__ = ()

class llama_model_params(_c.Structure):
    __slots__ = ()

class llama_sampler_seq_config(_c.Structure):
    __slots__ = ()

class llama_context_params(_c.Structure):
    __slots__ = ()

class llama_model_tensor_override(_c.Structure):
    __slots__ = ()

class llama_model_imatrix_data(_c.Structure):
    __slots__ = ()

class llama_model_quantize_params(_c.Structure):
    __slots__ = ()

class llama_logit_bias(_c.Structure):
    __slots__ = ()

class llama_sampler_chain_params(_c.Structure):
    __slots__ = ()

class llama_chat_message(_c.Structure):
    __slots__ = ()

class llama_adapter_lora(_c.Structure):
    __slots__ = ()

class llama_batch_ext(_c.Structure):
    __slots__ = ()

class llama_embd(_c.Structure):
    __slots__ = ()

class llama_sampler_data(_c.Structure):
    __slots__ = ()

class llama_sampler_i(_c.Structure):
    __slots__ = ()

class llama_sampler(_c.Structure):
    __slots__ = ()

class llama_perf_context_data(_c.Structure):
    __slots__ = ()

class llama_perf_sampler_data(_c.Structure):
    __slots__ = ()

class llama_opt_params(_c.Structure):
    __slots__ = ()

class mtmd_context(_c.Structure):
    __slots__ = ()

class mtmd_bitmap(_c.Structure):
    __slots__ = ()

class mtmd_image_tokens(_c.Structure):
    __slots__ = ()

class mtmd_input_chunk(_c.Structure):
    __slots__ = ()

class mtmd_input_chunks(_c.Structure):
    __slots__ = ()

class mtmd_batch(_c.Structure):
    __slots__ = ()

class mtmd_gen_state(_c.Structure):
    __slots__ = ()

class mtmd_input_text(_c.Structure):
    __slots__ = ()

class mtmd_input_part(_c.Structure):
    __slots__ = ()

class mtmd_context_params(_c.Structure):
    __slots__ = ()

class mtmd_video_config(_c.Structure):
    __slots__ = ()

class mtmd_decoder_pos(_c.Structure):
    __slots__ = ()

class mtmd_caps(_c.Structure):
    __slots__ = ()

class mtmd_audio_stream(_c.Structure):
    __slots__ = ()

class mtmd_audio_stream_params(_c.Structure):
    __slots__ = ()

class mtmd_gen_audio_info(_c.Structure):
    __slots__ = ()

class mtmd_gen_inp(_c.Structure):
    __slots__ = ()

class mtmd_gen_out(_c.Structure):
    __slots__ = ()

class mtmd_gen_state_params(_c.Structure):
    __slots__ = ()

class mtmd_helper_video(_c.Structure):
    __slots__ = ()

class mtmd_helper_video_stream_info(_c.Structure):
    __slots__ = ()

class mtmd_helper_video_decoder(_c.Structure):
    __slots__ = ()

class mtmd_helper_video_init_params(_c.Structure):
    __slots__ = ()

class mtmd_helper_init_opt(_c.Structure):
    __slots__ = ()

class mtmd_helper_bitmap_wrapper(_c.Structure):
    __slots__ = ()

class mtmd_helper_media_meta(_c.Structure):
    __slots__ = ()

class mtmd_helper_resampler(_c.Structure):
    __slots__ = ()

class mtmd_helper_embd_batch(_c.Structure):
    __slots__ = ()

class mtmd_helper_video_info(_c.Structure):
    __slots__ = ()

class mtmd_helper_cap(_c.Structure):
    __slots__ = ()

class mtmd_helper_gen_audio(_c.Structure):
    __slots__ = ()

class mtmd_helper_gen_audio_inp(_c.Structure):
    __slots__ = ()

ggml_abort_callback_t = _c.CFUNCTYPE(None, _c.c_char_p)
ggml_fp16_t = _c.c_uint16
ggml_tensor_t = _c.POINTER(ggml_tensor)
ggml_abort_callback = _c.CFUNCTYPE(_c.c_bool, _c.c_void_p)
ggml_guid = _c.c_uint8 * 16
ggml_guid_t = _c.POINTER(_c.c_uint8 * 16)
ggml_custom1_op_t = _c.CFUNCTYPE(None, _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_void_p)
ggml_custom2_op_t = _c.CFUNCTYPE(None, _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_void_p)
ggml_custom3_op_t = _c.CFUNCTYPE(None, _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_void_p)
ggml_custom_op_t = _c.CFUNCTYPE(None, _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_void_p)
ggml_log_callback = _c.CFUNCTYPE(None, _c.c_int, _c.c_char_p, _c.c_void_p)
ggml_to_float_t = _c.CFUNCTYPE(None, _c.c_void_p, _c.POINTER(_c.c_float), _c.c_int64)
ggml_from_float_t = _c.CFUNCTYPE(None, _c.POINTER(_c.c_float), _c.c_void_p, _c.c_int64)
ggml_threadpool_t = _c.POINTER(ggml_threadpool)
ggml_backend_buffer_type_t = _c.POINTER(ggml_backend_buffer_type)
ggml_backend_buffer_t = _c.POINTER(ggml_backend_buffer)
ggml_backend_t = _c.POINTER(ggml_backend)
ggml_gallocr_t = _c.POINTER(ggml_gallocr)
ggml_backend_event_t = _c.POINTER(ggml_backend_event)
ggml_backend_graph_plan_t = _c.c_void_p
ggml_backend_reg_t = _c.POINTER(ggml_backend_reg)
ggml_backend_dev_t = _c.POINTER(ggml_backend_device)
ggml_backend_comm_init_t = _c.CFUNCTYPE(_c.c_void_p, _c.POINTER(_c.POINTER(ggml_backend)), _c.c_size_t)
ggml_backend_comm_bootstrap_callback = _c.CFUNCTYPE(_c.c_bool, _c.c_void_p, _c.c_void_p, _c.c_void_p, _c.c_size_t)
ggml_backend_comm_init_rank_t = _c.CFUNCTYPE(_c.c_void_p, _c.POINTER(ggml_backend), _c.c_int32, _c.c_int32, ggml_backend_comm_bootstrap_callback, _c.c_void_p)
ggml_backend_comm_free_t = _c.CFUNCTYPE(None, _c.c_void_p)
ggml_backend_comm_allreduce_tensor_t = _c.CFUNCTYPE(_c.c_bool, _c.c_void_p, _c.POINTER(_c.POINTER(ggml_tensor)))
ggml_backend_split_buffer_type_t = _c.CFUNCTYPE(_c.c_void_p, _c.c_int32, _c.POINTER(_c.c_float))
ggml_backend_set_n_threads_t = _c.CFUNCTYPE(None, _c.POINTER(ggml_backend), _c.c_int32)
ggml_backend_dev_get_extra_bufts_t = _c.CFUNCTYPE(_c.c_void_p, _c.POINTER(ggml_backend_device))
ggml_backend_set_abort_callback_t = _c.CFUNCTYPE(None, _c.POINTER(ggml_backend), ggml_abort_callback, _c.c_void_p)
ggml_backend_get_features_t = _c.CFUNCTYPE(_c.c_void_p, _c.POINTER(ggml_backend_reg))
ggml_backend_sched_t = _c.POINTER(ggml_backend_sched)
ggml_backend_sched_eval_callback = _c.CFUNCTYPE(_c.c_bool, _c.POINTER(ggml_tensor), _c.c_bool, _c.c_void_p)
ggml_backend_sched_copy_callback = _c.CFUNCTYPE(_c.c_bool, _c.POINTER(ggml_backend), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_cgraph), _c.c_void_p)
ggml_backend_sched_realloc_callback = _c.CFUNCTYPE(None, _c.POINTER(ggml_backend_sched), _c.POINTER(ggml_cgraph), _c.c_bool, _c.c_bool, _c.c_void_p)
ggml_backend_meta_get_split_state_t = _c.CFUNCTYPE(ggml_backend_meta_split_state, _c.POINTER(ggml_tensor), _c.c_void_p)
ggml_backend_eval_callback = _c.CFUNCTYPE(_c.c_bool, _c.c_int32, _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_void_p)
ggml_vec_dot_t = _c.CFUNCTYPE(None, _c.c_int32, _c.POINTER(_c.c_float), _c.c_size_t, _c.c_void_p, _c.c_size_t, _c.c_void_p, _c.c_size_t, _c.c_int32)
ggml_opt_dataset_t = _c.POINTER(ggml_opt_dataset)
ggml_opt_context_t = _c.POINTER(ggml_opt_context)
ggml_opt_result_t = _c.POINTER(ggml_opt_result)
ggml_opt_get_optimizer_params = _c.CFUNCTYPE(ggml_opt_optimizer_params, _c.c_void_p)
ggml_opt_epoch_callback = _c.CFUNCTYPE(None, _c.c_bool, _c.POINTER(ggml_opt_context), _c.POINTER(ggml_opt_dataset), _c.POINTER(ggml_opt_result), _c.c_int64, _c.c_int64, _c.c_int64)
gguf_reader_callback_t = _c.CFUNCTYPE(_c.c_size_t, _c.c_void_p, _c.c_void_p, _c.c_uint64, _c.c_size_t)
llama_memory_t = _c.POINTER(llama_memory_i)
llama_pos = _c.c_int32
llama_token = _c.c_int32
llama_seq_id = _c.c_int32
llama_progress_callback = _c.CFUNCTYPE(_c.c_bool, _c.c_float, _c.c_void_p)
llama_model_set_tensor_data_t = _c.CFUNCTYPE(None, _c.POINTER(ggml_tensor), _c.c_void_p)
llama_state_seq_flags = _c.c_uint32
llama_sampler_context_t = _c.c_void_p
llama_sampler_i_name = _c.CFUNCTYPE(_c.c_void_p, _c.POINTER(llama_sampler))
llama_sampler_i_accept = _c.CFUNCTYPE(None, _c.POINTER(llama_sampler), _c.c_int32)
llama_sampler_i_apply = _c.CFUNCTYPE(None, _c.POINTER(llama_sampler), _c.POINTER(llama_token_data_array))
llama_sampler_i_reset = _c.CFUNCTYPE(None, _c.POINTER(llama_sampler))
llama_sampler_i_clone = _c.CFUNCTYPE(_c.c_void_p, _c.POINTER(llama_sampler))
llama_sampler_i_free = _c.CFUNCTYPE(None, _c.POINTER(llama_sampler))
llama_sampler_i_backend_init = _c.CFUNCTYPE(_c.c_bool, _c.POINTER(llama_sampler), _c.POINTER(ggml_backend_buffer_type), _c.c_uint32)
llama_sampler_i_backend_accept = _c.CFUNCTYPE(None, _c.POINTER(llama_sampler), _c.POINTER(ggml_context), _c.POINTER(ggml_cgraph), _c.POINTER(ggml_tensor))
llama_sampler_i_backend_apply = _c.CFUNCTYPE(None, _c.POINTER(llama_sampler), _c.POINTER(ggml_context), _c.POINTER(ggml_cgraph), _c.POINTER(llama_sampler_data))
llama_sampler_i_backend_set_input = _c.CFUNCTYPE(None, _c.POINTER(llama_sampler))
llama_sampler_i_backend_reset = _c.CFUNCTYPE(None, _c.POINTER(llama_sampler))
llama_sampler_i_copy_state = _c.CFUNCTYPE(None, _c.POINTER(llama_sampler), _c.POINTER(llama_sampler))
llama_opt_param_filter = _c.CFUNCTYPE(_c.c_bool, _c.POINTER(ggml_tensor), _c.c_void_p)
mtmd_progress_callback = _c.CFUNCTYPE(_c.c_bool, _c.c_float, _c.c_void_p)
mtmd_bitmap_lazy_callback = _c.CFUNCTYPE(_c.c_int32, _c.c_size_t, _c.c_void_p, _c.POINTER(_c.POINTER(mtmd_bitmap)), _c.POINTER(_c.POINTER(_c.c_char)))
mtmd_helper_video_decoder_open = _c.CFUNCTYPE(_c.c_void_p, _c.c_void_p, _c.c_char_p, _c.POINTER(_c.c_uint8), _c.c_size_t, _c.POINTER(mtmd_helper_video_stream_info))
mtmd_helper_video_decoder_start = _c.CFUNCTYPE(_c.c_bool, _c.c_void_p, _c.c_uint32, _c.c_uint32, _c.c_float, _c.POINTER(_c.c_bool))
mtmd_helper_video_decoder_read_frame = _c.CFUNCTYPE(_c.c_bool, _c.c_void_p, _c.POINTER(_c.c_uint8), _c.c_uint32, _c.c_uint32)
mtmd_helper_video_decoder_read_audio = _c.CFUNCTYPE(_c.c_void_p, _c.c_void_p, _c.c_int32, _c.POINTER(_c.c_size_t))
mtmd_helper_video_decoder_close = _c.CFUNCTYPE(None, _c.c_void_p)
mtmd_helper_post_decode_callback = _c.CFUNCTYPE(_c.c_int32, _c.POINTER(mtmd_helper_embd_batch), _c.c_void_p)

ggml_bf16_t._fields_ = [
    ("bits", _c.c_uint16),
]

ggml_fp8_e4m3_t._fields_ = [
    ("bits", _c.c_uint8),
]

ggml_init_params._fields_ = [
    ("mem_size", _c.c_size_t),
    ("mem_buffer", _c.c_void_p),
    ("no_alloc", _c.c_bool),
]

ggml_tensor._fields_ = [
    ("type", _c.c_int),
    ("buffer", _c.POINTER(ggml_backend_buffer)),
    ("ne", _c.c_int64 * 4),
    ("nb", _c.c_size_t * 4),
    ("op", _c.c_int),
    ("op_params", _c.c_int32 * 16),
    ("flags", _c.c_int32),
    ("src", _c.POINTER(ggml_tensor) * 10),
    ("view_src", _c.POINTER(ggml_tensor)),
    ("view_offs", _c.c_size_t),
    ("data", _c.c_void_p),
    ("name", _c.c_char * 64),
    ("extra", _c.c_void_p),
    ("padding", _c.c_char * 8),
]

ggml_type_traits._fields_ = [
    ("type_name", _c.c_char_p),
    ("blck_size", _c.c_int64),
    ("blck_size_interleave", _c.c_int64),
    ("type_size", _c.c_size_t),
    ("is_quantized", _c.c_bool),
    ("to_float", ggml_to_float_t),
    ("from_float_ref", ggml_from_float_t),
]

ggml_threadpool_params._fields_ = [
    ("cpumask", _c.c_bool * 512),
    ("n_threads", _c.c_int32),
    ("prio", _c.c_int),
    ("poll", _c.c_uint32),
    ("strict_cpu", _c.c_bool),
    ("paused", _c.c_bool),
]

ggml_tallocr._fields_ = [
    ("buffer", _c.POINTER(ggml_backend_buffer)),
    ("base", _c.c_void_p),
    ("alignment", _c.c_size_t),
    ("offset", _c.c_size_t),
]

ggml_backend_dev_caps._fields_ = [
    ("async_", _c.c_bool),
    ("host_buffer", _c.c_bool),
    ("buffer_from_host_ptr", _c.c_bool),
    ("events", _c.c_bool),
    ("mmap_support", _c.c_bool),
]

ggml_backend_dev_props._fields_ = [
    ("name", _c.c_char_p),
    ("description", _c.c_char_p),
    ("memory_free", _c.c_size_t),
    ("memory_total", _c.c_size_t),
    ("type", _c.c_int),
    ("device_id", _c.c_char_p),
    ("caps", ggml_backend_dev_caps),
]

ggml_backend_feature._fields_ = [
    ("name", _c.c_char_p),
    ("value", _c.c_char_p),
]

ggml_backend_meta_split_state._fields_ = [
    ("axis", _c.c_int),
    ("ne", _c.c_int64 * 256),
    ("nr", _c.c_uint32 * 16),
    ("n_segments", _c.c_uint32),
]

struct_ggml_backend_graph_copy._fields_ = [
    ("buffer", _c.POINTER(ggml_backend_buffer)),
    ("ctx_allocated", _c.POINTER(ggml_context)),
    ("ctx_unallocated", _c.POINTER(ggml_context)),
    ("graph", _c.POINTER(ggml_cgraph)),
]

ggml_cplan._fields_ = [
    ("work_size", _c.c_size_t),
    ("work_data", _c.POINTER(_c.c_uint8)),
    ("n_threads", _c.c_int32),
    ("threadpool", _c.POINTER(ggml_threadpool)),
    ("abort_callback", ggml_abort_callback),
    ("abort_callback_data", _c.c_void_p),
    ("use_ref", _c.c_bool),
]

ggml_type_traits_cpu._fields_ = [
    ("from_float", ggml_from_float_t),
    ("vec_dot", ggml_vec_dot_t),
    ("vec_dot_type", _c.c_int),
    ("nrows", _c.c_int64),
]

ggml_opt_optimizer_params_adamw._fields_ = [
    ("alpha", _c.c_float),
    ("beta1", _c.c_float),
    ("beta2", _c.c_float),
    ("eps", _c.c_float),
    ("wd", _c.c_float),
]

ggml_opt_optimizer_params_sgd._fields_ = [
    ("alpha", _c.c_float),
    ("wd", _c.c_float),
]

ggml_opt_optimizer_params._fields_ = [
    ("adamw", ggml_opt_optimizer_params_adamw),
    ("sgd", ggml_opt_optimizer_params_sgd),
]

ggml_opt_params._fields_ = [
    ("backend_sched", _c.POINTER(ggml_backend_sched)),
    ("ctx_compute", _c.POINTER(ggml_context)),
    ("inputs", _c.POINTER(ggml_tensor)),
    ("outputs", _c.POINTER(ggml_tensor)),
    ("loss_type", _c.c_int),
    ("build_type", _c.c_int),
    ("opt_period", _c.c_int32),
    ("get_opt_pars", ggml_opt_get_optimizer_params),
    ("get_opt_pars_ud", _c.c_void_p),
    ("optimizer", _c.c_int),
]

gguf_init_params._fields_ = [
    ("no_alloc", _c.c_bool),
    ("ctx", _c.POINTER(_c.POINTER(ggml_context))),
]

llama_token_data._fields_ = [
    ("id", _c.c_int32),
    ("logit", _c.c_float),
    ("p", _c.c_float),
]

llama_token_data_array._fields_ = [
    ("data", _c.POINTER(llama_token_data)),
    ("size", _c.c_size_t),
    ("selected", _c.c_int64),
    ("sorted", _c.c_bool),
]

llama_batch._fields_ = [
    ("n_tokens", _c.c_int32),
    ("token", _c.POINTER(_c.c_int32)),
    ("embd", _c.POINTER(_c.c_float)),
    ("pos", _c.POINTER(_c.c_int32)),
    ("n_seq_id", _c.POINTER(_c.c_int32)),
    ("seq_id", _c.POINTER(_c.POINTER(_c.c_int32))),
    ("logits", _c.POINTER(_c.c_int8)),
]

llama_model_kv_override_2._fields_ = [
    ("val_i64", _c.c_int64),
    ("val_f64", _c.c_double),
    ("val_bool", _c.c_bool),
    ("val_str", _c.c_char * 128),
]

llama_model_kv_override._anonymous_ = ['_2']
llama_model_kv_override._fields_ = [
    ("tag", _c.c_int),
    ("key", _c.c_char * 128),
    ("_2", llama_model_kv_override_2),
]

llama_model_tensor_buft_override._fields_ = [
    ("pattern", _c.c_char_p),
    ("buft", _c.POINTER(ggml_backend_buffer_type)),
]

llama_model_params._fields_ = [
    ("devices", _c.POINTER(_c.POINTER(ggml_backend_device))),
    ("tensor_buft_overrides", _c.POINTER(llama_model_tensor_buft_override)),
    ("n_gpu_layers", _c.c_int32),
    ("split_mode", _c.c_int),
    ("load_mode", _c.c_int),
    ("lazy_mode", _c.c_int),
    ("main_gpu", _c.c_int32),
    ("tensor_split", _c.POINTER(_c.c_float)),
    ("progress_callback", llama_progress_callback),
    ("progress_callback_user_data", _c.c_void_p),
    ("kv_overrides", _c.POINTER(llama_model_kv_override)),
    ("vocab_only", _c.c_bool),
    ("check_tensors", _c.c_bool),
    ("use_extra_bufts", _c.c_bool),
    ("no_host", _c.c_bool),
    ("no_alloc", _c.c_bool),
    ("load_mtp", _c.c_bool),
]

llama_sampler_seq_config._fields_ = [
    ("seq_id", _c.c_int32),
    ("sampler", _c.POINTER(llama_sampler)),
]

llama_context_params._fields_ = [
    ("n_ctx", _c.c_uint32),
    ("n_batch", _c.c_uint32),
    ("n_ubatch", _c.c_uint32),
    ("n_seq_max", _c.c_uint32),
    ("n_rs_seq", _c.c_uint32),
    ("n_outputs_max", _c.c_uint32),
    ("n_outputs_max_per_seq", _c.c_uint32),
    ("n_threads", _c.c_int32),
    ("n_threads_batch", _c.c_int32),
    ("ctx_type", _c.c_int),
    ("rope_scaling_type", _c.c_int),
    ("pooling_type", _c.c_int),
    ("attention_type", _c.c_int),
    ("flash_attn_type", _c.c_int),
    ("rope_freq_base", _c.c_float),
    ("rope_freq_scale", _c.c_float),
    ("yarn_ext_factor", _c.c_float),
    ("yarn_attn_factor", _c.c_float),
    ("yarn_beta_fast", _c.c_float),
    ("yarn_beta_slow", _c.c_float),
    ("yarn_orig_ctx", _c.c_uint32),
    ("cb_eval", ggml_backend_sched_eval_callback),
    ("cb_eval_user_data", _c.c_void_p),
    ("type_k", _c.c_int),
    ("type_v", _c.c_int),
    ("moe_cache_size", _c.c_size_t),
    ("moe_cache_cpu_share", _c.c_float),
    ("abort_callback", ggml_abort_callback),
    ("abort_callback_data", _c.c_void_p),
    ("embeddings", _c.c_bool),
    ("offload_kqv", _c.c_bool),
    ("no_perf", _c.c_bool),
    ("op_offload", _c.c_bool),
    ("swa_full", _c.c_bool),
    ("kv_unified", _c.c_bool),
    ("samplers", _c.POINTER(llama_sampler_seq_config)),
    ("n_samplers", _c.c_size_t),
    ("ctx_other", _c.POINTER(llama_context)),
]

llama_model_tensor_override._fields_ = [
    ("pattern", _c.c_char_p),
    ("type", _c.c_int),
]

llama_model_imatrix_data._fields_ = [
    ("name", _c.c_char_p),
    ("data", _c.POINTER(_c.c_float)),
    ("size", _c.c_size_t),
]

llama_model_quantize_params._fields_ = [
    ("nthread", _c.c_int32),
    ("ftype", _c.c_int),
    ("output_tensor_type", _c.c_int),
    ("token_embedding_type", _c.c_int),
    ("allow_requantize", _c.c_bool),
    ("quantize_output_tensor", _c.c_bool),
    ("only_copy", _c.c_bool),
    ("pure", _c.c_bool),
    ("keep_split", _c.c_bool),
    ("dry_run", _c.c_bool),
    ("imatrix", _c.POINTER(llama_model_imatrix_data)),
    ("kv_overrides", _c.POINTER(llama_model_kv_override)),
    ("tt_overrides", _c.POINTER(llama_model_tensor_override)),
    ("prune_layers", _c.POINTER(_c.c_int32)),
    ("max_buf_size", _c.c_size_t),
]

llama_logit_bias._fields_ = [
    ("token", _c.c_int32),
    ("bias", _c.c_float),
]

llama_sampler_chain_params._fields_ = [
    ("no_perf", _c.c_bool),
]

llama_chat_message._fields_ = [
    ("role", _c.c_char_p),
    ("content", _c.c_char_p),
]

llama_embd._fields_ = [
    ("data", _c.POINTER(_c.c_float)),
    ("n_rows", _c.c_size_t),
    ("n_embd", _c.c_size_t),
]

llama_sampler_data._fields_ = [
    ("logits", _c.POINTER(ggml_tensor)),
    ("probs", _c.POINTER(ggml_tensor)),
    ("sampled", _c.POINTER(ggml_tensor)),
    ("candidates", _c.POINTER(ggml_tensor)),
]

llama_sampler_i._fields_ = [
    ("name", llama_sampler_i_name),
    ("accept", llama_sampler_i_accept),
    ("apply", llama_sampler_i_apply),
    ("reset", llama_sampler_i_reset),
    ("clone", llama_sampler_i_clone),
    ("free", llama_sampler_i_free),
    ("backend_init", llama_sampler_i_backend_init),
    ("backend_accept", llama_sampler_i_backend_accept),
    ("backend_apply", llama_sampler_i_backend_apply),
    ("backend_set_input", llama_sampler_i_backend_set_input),
    ("backend_reset", llama_sampler_i_backend_reset),
    ("copy_state", llama_sampler_i_copy_state),
]

llama_sampler._fields_ = [
    ("iface", _c.POINTER(llama_sampler_i)),
    ("ctx", _c.c_void_p),
]

llama_perf_context_data._fields_ = [
    ("t_start_ms", _c.c_double),
    ("t_load_ms", _c.c_double),
    ("t_p_eval_ms", _c.c_double),
    ("t_eval_ms", _c.c_double),
    ("n_p_eval", _c.c_int32),
    ("n_eval", _c.c_int32),
    ("n_reused", _c.c_int32),
    ("n_reallocs_same", _c.c_int32),
    ("n_reallocs_diff", _c.c_int32),
]

llama_perf_sampler_data._fields_ = [
    ("t_sample_ms", _c.c_double),
    ("n_sample", _c.c_int32),
]

llama_opt_params._fields_ = [
    ("n_ctx_train", _c.c_uint32),
    ("param_filter", llama_opt_param_filter),
    ("param_filter_ud", _c.c_void_p),
    ("get_opt_pars", ggml_opt_get_optimizer_params),
    ("get_opt_pars_ud", _c.c_void_p),
    ("optimizer_type", _c.c_int),
]

mtmd_input_text._fields_ = [
    ("text", _c.c_char_p),
    ("text_len", _c.c_size_t),
    ("add_special", _c.c_bool),
    ("parse_special", _c.c_bool),
]

mtmd_input_part._fields_ = [
    ("text", _c.POINTER(mtmd_input_text)),
    ("bitmap", _c.POINTER(mtmd_bitmap)),
]

mtmd_context_params._fields_ = [
    ("use_gpu", _c.c_bool),
    ("device", _c.POINTER(ggml_backend_device)),
    ("print_timings", _c.c_bool),
    ("n_threads", _c.c_int32),
    ("image_marker", _c.c_char_p),
    ("media_marker", _c.c_char_p),
    ("flash_attn_type", _c.c_int),
    ("warmup", _c.c_bool),
    ("image_min_tokens", _c.c_int32),
    ("image_max_tokens", _c.c_int32),
    ("cb_eval", ggml_backend_sched_eval_callback),
    ("cb_eval_user_data", _c.c_void_p),
    ("batch_max_tokens", _c.c_int32),
    ("progress_callback", mtmd_progress_callback),
    ("progress_callback_user_data", _c.c_void_p),
]

mtmd_video_config._fields_ = [
    ("tmpl", _c.c_int),
    ("fps", _c.c_float),
    ("n_frames", _c.c_int32),
    ("frame_width", _c.c_int32),
    ("frame_height", _c.c_int32),
]

mtmd_decoder_pos._fields_ = [
    ("t", _c.c_uint32),
    ("x", _c.c_uint32),
    ("y", _c.c_uint32),
    ("z", _c.c_uint32),
]

mtmd_caps._fields_ = [
    ("inp_vision", _c.c_bool),
    ("inp_audio", _c.c_bool),
    ("gen_audio", _c.c_bool),
]

mtmd_audio_stream_params._fields_ = [
    ("step_ms", _c.c_int32),
    ("prompt", _c.POINTER(_c.c_int32)),
    ("n_prompt", _c.c_size_t),
]

mtmd_gen_audio_info._fields_ = [
    ("type", _c.c_int),
    ("sample_rate", _c.c_int32),
    ("n_channels", _c.c_int32),
    ("model_variant", _c.c_char_p),
    ("n_voices", _c.c_int32),
]

mtmd_gen_inp._fields_ = [
    ("type", _c.c_int),
    ("code0", _c.c_int32),
    ("embd", _c.POINTER(_c.c_float)),
    ("top_k", _c.c_int32),
    ("top_p", _c.c_float),
    ("temp", _c.c_float),
    ("penalty_repeat", _c.c_float),
    ("penalty_last_n", _c.c_int32),
    ("codes", _c.POINTER(_c.c_int32)),
    ("n_codes", _c.c_size_t),
    ("feats", _c.POINTER(_c.c_float)),
    ("n_feats", _c.c_size_t),
    ("speed", _c.c_float),
    ("backbone_state", _c.POINTER(_c.c_uint8)),
    ("backbone_state_size", _c.c_size_t),
    ("backbone_n_past", _c.c_int32),
    ("n_steps", _c.c_int32),
    ("cfg_scale", _c.c_float),
]

mtmd_gen_out._fields_ = [
    ("codes", _c.POINTER(_c.c_int32)),
    ("n_codes", _c.c_size_t),
    ("feats", _c.POINTER(_c.c_float)),
    ("n_feats", _c.c_size_t),
    ("embd", _c.POINTER(_c.c_float)),
    ("is_eos", _c.c_bool),
    ("audio", _c.POINTER(_c.c_float)),
    ("n_samples", _c.c_size_t),
]

mtmd_gen_state_params._fields_ = [
    ("seed", _c.c_uint32),
]

mtmd_helper_video_stream_info._fields_ = [
    ("width", _c.c_uint32),
    ("height", _c.c_uint32),
    ("fps", _c.c_float),
    ("n_frames", _c.c_int32),
    ("duration", _c.c_float),
]

mtmd_helper_video_decoder._fields_ = [
    ("open", mtmd_helper_video_decoder_open),
    ("start", mtmd_helper_video_decoder_start),
    ("read_frame", mtmd_helper_video_decoder_read_frame),
    ("read_audio", mtmd_helper_video_decoder_read_audio),
    ("close", mtmd_helper_video_decoder_close),
    ("user_data", _c.c_void_p),
]

mtmd_helper_video_init_params._fields_ = [
    ("fps_target", _c.c_float),
    ("ffmpeg_bin_dir", _c.c_char_p),
    ("timestamp_interval_ms", _c.c_int64),
    ("no_soundtrack", _c.c_bool),
    ("decoder", _c.POINTER(mtmd_helper_video_decoder)),
]

mtmd_helper_init_opt._fields_ = [
    ("video_params", mtmd_helper_video_init_params),
]

mtmd_helper_bitmap_wrapper._fields_ = [
    ("bitmap", _c.POINTER(mtmd_bitmap)),
    ("video_ctx", _c.POINTER(mtmd_helper_video)),
]

mtmd_helper_media_meta._fields_ = [
    ("type", _c.c_int),
    ("width", _c.c_uint32),
    ("height", _c.c_uint32),
    ("sample_rate", _c.c_int32),
    ("duration", _c.c_float),
    ("n_frames", _c.c_int32),
]

mtmd_helper_embd_batch._fields_ = [
    ("n_tokens", _c.c_int32),
    ("embd", _c.POINTER(_c.c_float)),
    ("n_embd", _c.c_int32),
    ("pos", _c.POINTER(_c.c_int32)),
    ("n_pos", _c.c_int32),
    ("seq_id", _c.c_int32),
]

mtmd_helper_video_info._fields_ = [
    ("width", _c.c_uint32),
    ("height", _c.c_uint32),
    ("fps", _c.c_float),
    ("n_frames", _c.c_int32),
]

mtmd_helper_cap._fields_ = [
    ("chat", _c.c_bool),
    ("vision", _c.c_bool),
    ("audio", _c.c_bool),
    ("video", _c.c_bool),
    ("audio_stream", _c.c_bool),
    ("audio_duplex", _c.c_bool),
    ("text_gen", _c.c_bool),
    ("audio_gen", _c.c_bool),
    ("audio_gen_spk_ref", _c.c_bool),
]

mtmd_helper_gen_audio_inp._fields_ = [
    ("stream", _c.c_bool),
    ("seq_id", _c.c_int32),
    ("prompt", _c.c_char_p),
    ("prompt_len", _c.c_size_t),
    ("n_past", _c.c_int32),
    ("out_mode", _c.c_int),
    ("speaker_ref", _c.POINTER(mtmd_bitmap)),
    ("speaker_ref_text", _c.c_char_p),
    ("lang", _c.c_char_p),
    ("top_k", _c.c_int32),
    ("top_p", _c.c_float),
    ("temp", _c.c_float),
    ("seed", _c.c_uint32),
    ("speed", _c.c_float),
    ("loudness", _c.c_float),
    ("cfg_scale", _c.c_float),
    ("flow_steps", _c.c_int32),
    ("out_type", _c.c_int),
]

ggml_set_abort_callback = _Function("ggml_set_abort_callback", ggml_abort_callback_t, ggml_abort_callback_t)
ggml_abort = _Function("ggml_abort", None, _c.c_char_p, _c.c_int32, _c.c_char_p)
ggml_status_to_string = _Function("ggml_status_to_string", _c.c_char_p, _c.c_int)
ggml_fp16_to_fp32 = _Function("ggml_fp16_to_fp32", _c.c_float, _c.c_uint16)
ggml_fp32_to_fp16 = _Function("ggml_fp32_to_fp16", _c.c_uint16, _c.c_float)
ggml_fp16_to_fp32_row = _Function("ggml_fp16_to_fp32_row", None, _c.POINTER(_c.c_uint16), _c.POINTER(_c.c_float), _c.c_int64)
ggml_fp32_to_fp16_row = _Function("ggml_fp32_to_fp16_row", None, _c.POINTER(_c.c_float), _c.POINTER(_c.c_uint16), _c.c_int64)
ggml_fp32_to_bf16 = _Function("ggml_fp32_to_bf16", ggml_bf16_t, _c.c_float)
ggml_bf16_to_fp32 = _Function("ggml_bf16_to_fp32", _c.c_float, ggml_bf16_t)
ggml_bf16_to_fp32_row = _Function("ggml_bf16_to_fp32_row", None, _c.POINTER(ggml_bf16_t), _c.POINTER(_c.c_float), _c.c_int64)
ggml_fp32_to_bf16_row_ref = _Function("ggml_fp32_to_bf16_row_ref", None, _c.POINTER(_c.c_float), _c.POINTER(ggml_bf16_t), _c.c_int64)
ggml_fp32_to_bf16_row = _Function("ggml_fp32_to_bf16_row", None, _c.POINTER(_c.c_float), _c.POINTER(ggml_bf16_t), _c.c_int64)
ggml_guid_matches = _Function("ggml_guid_matches", _c.c_bool, _c.POINTER(_c.c_uint8 * 16), _c.POINTER(_c.c_uint8 * 16))
ggml_version = _Function("ggml_version", _c.c_char_p)
ggml_commit = _Function("ggml_commit", _c.c_char_p)
ggml_time_init = _Function("ggml_time_init", None)
ggml_time_ms = _Function("ggml_time_ms", _c.c_int64)
ggml_time_us = _Function("ggml_time_us", _c.c_int64)
ggml_cycles = _Function("ggml_cycles", _c.c_int64)
ggml_cycles_per_ms = _Function("ggml_cycles_per_ms", _c.c_int64)
ggml_fopen = _Function("ggml_fopen", _c.c_void_p, _c.c_char_p, _c.c_char_p)
ggml_print_object = _Function("ggml_print_object", None, _c.POINTER(ggml_object))
ggml_print_objects = _Function("ggml_print_objects", None, _c.POINTER(ggml_context))
ggml_nelements = _Function("ggml_nelements", _c.c_int64, _c.POINTER(ggml_tensor))
ggml_nrows = _Function("ggml_nrows", _c.c_int64, _c.POINTER(ggml_tensor))
ggml_nbytes = _Function("ggml_nbytes", _c.c_size_t, _c.POINTER(ggml_tensor))
ggml_nbytes_pad = _Function("ggml_nbytes_pad", _c.c_size_t, _c.POINTER(ggml_tensor))
ggml_blck_size = _Function("ggml_blck_size", _c.c_int64, _c.c_int)
ggml_type_size = _Function("ggml_type_size", _c.c_size_t, _c.c_int)
ggml_row_size = _Function("ggml_row_size", _c.c_size_t, _c.c_int, _c.c_int64)
ggml_type_name = _Function("ggml_type_name", _c.c_char_p, _c.c_int)
ggml_op_name = _Function("ggml_op_name", _c.c_char_p, _c.c_int)
ggml_op_symbol = _Function("ggml_op_symbol", _c.c_char_p, _c.c_int)
ggml_unary_op_name = _Function("ggml_unary_op_name", _c.c_char_p, _c.c_int)
ggml_glu_op_name = _Function("ggml_glu_op_name", _c.c_char_p, _c.c_int)
ggml_op_desc = _Function("ggml_op_desc", _c.c_char_p, _c.POINTER(ggml_tensor))
ggml_element_size = _Function("ggml_element_size", _c.c_size_t, _c.POINTER(ggml_tensor))
ggml_is_quantized = _Function("ggml_is_quantized", _c.c_bool, _c.c_int)
ggml_ftype_to_ggml_type = _Function("ggml_ftype_to_ggml_type", _c.c_int, _c.c_int)
ggml_is_transposed = _Function("ggml_is_transposed", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_permuted = _Function("ggml_is_permuted", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_empty = _Function("ggml_is_empty", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_view = _Function("ggml_is_view", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_scalar = _Function("ggml_is_scalar", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_vector = _Function("ggml_is_vector", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_matrix = _Function("ggml_is_matrix", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_3d = _Function("ggml_is_3d", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_n_dims = _Function("ggml_n_dims", _c.c_int32, _c.POINTER(ggml_tensor))
ggml_is_contiguous = _Function("ggml_is_contiguous", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_contiguous_0 = _Function("ggml_is_contiguous_0", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_contiguous_1 = _Function("ggml_is_contiguous_1", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_contiguous_2 = _Function("ggml_is_contiguous_2", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_contiguous_to_1 = _Function("ggml_is_contiguous_to_1", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_contiguous_to_2 = _Function("ggml_is_contiguous_to_2", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_contiguous_to_3 = _Function("ggml_is_contiguous_to_3", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_contiguously_allocated = _Function("ggml_is_contiguously_allocated", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_contiguous_channels = _Function("ggml_is_contiguous_channels", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_is_contiguous_rows = _Function("ggml_is_contiguous_rows", _c.c_bool, _c.POINTER(ggml_tensor))
ggml_are_same_shape = _Function("ggml_are_same_shape", _c.c_bool, _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_are_same_stride = _Function("ggml_are_same_stride", _c.c_bool, _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_can_repeat = _Function("ggml_can_repeat", _c.c_bool, _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_tensor_overhead = _Function("ggml_tensor_overhead", _c.c_size_t)
ggml_validate_row_data = _Function("ggml_validate_row_data", _c.c_bool, _c.c_int, _c.c_void_p, _c.c_size_t)
ggml_init = _Function("ggml_init", _c.POINTER(ggml_context), ggml_init_params)
ggml_reset = _Function("ggml_reset", None, _c.POINTER(ggml_context))
ggml_free = _Function("ggml_free", None, _c.POINTER(ggml_context))
ggml_used_mem = _Function("ggml_used_mem", _c.c_size_t, _c.POINTER(ggml_context))
ggml_get_no_alloc = _Function("ggml_get_no_alloc", _c.c_bool, _c.POINTER(ggml_context))
ggml_set_no_alloc = _Function("ggml_set_no_alloc", None, _c.POINTER(ggml_context), _c.c_bool)
ggml_get_mem_buffer = _Function("ggml_get_mem_buffer", _c.c_void_p, _c.POINTER(ggml_context))
ggml_get_mem_size = _Function("ggml_get_mem_size", _c.c_size_t, _c.POINTER(ggml_context))
ggml_get_max_tensor_size = _Function("ggml_get_max_tensor_size", _c.c_size_t, _c.POINTER(ggml_context))
ggml_new_tensor = _Function("ggml_new_tensor", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.c_int, _c.c_int32, _c.POINTER(_c.c_int64))
ggml_new_tensor_1d = _Function("ggml_new_tensor_1d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.c_int, _c.c_int64)
ggml_new_tensor_2d = _Function("ggml_new_tensor_2d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.c_int, _c.c_int64, _c.c_int64)
ggml_new_tensor_3d = _Function("ggml_new_tensor_3d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.c_int, _c.c_int64, _c.c_int64, _c.c_int64)
ggml_new_tensor_4d = _Function("ggml_new_tensor_4d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.c_int, _c.c_int64, _c.c_int64, _c.c_int64, _c.c_int64)
ggml_new_buffer = _Function("ggml_new_buffer", _c.c_void_p, _c.POINTER(ggml_context), _c.c_size_t)
ggml_dup_tensor = _Function("ggml_dup_tensor", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_view_tensor = _Function("ggml_view_tensor", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_get_first_tensor = _Function("ggml_get_first_tensor", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context))
ggml_get_next_tensor = _Function("ggml_get_next_tensor", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_get_tensor = _Function("ggml_get_tensor", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.c_char_p)
ggml_unravel_index = _Function("ggml_unravel_index", None, _c.POINTER(ggml_tensor), _c.c_int64, _c.POINTER(_c.c_int64), _c.POINTER(_c.c_int64), _c.POINTER(_c.c_int64), _c.POINTER(_c.c_int64))
ggml_get_unary_op = _Function("ggml_get_unary_op", _c.c_int, _c.POINTER(ggml_tensor))
ggml_get_glu_op = _Function("ggml_get_glu_op", _c.c_int, _c.POINTER(ggml_tensor))
ggml_get_data = _Function("ggml_get_data", _c.c_void_p, _c.POINTER(ggml_tensor))
ggml_get_data_f32 = _Function("ggml_get_data_f32", _c.POINTER(_c.c_float), _c.POINTER(ggml_tensor))
ggml_get_name = _Function("ggml_get_name", _c.c_char_p, _c.POINTER(ggml_tensor))
ggml_set_name = _Function("ggml_set_name", _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_char_p)
ggml_format_name = _Function("ggml_format_name", _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_char_p)
ggml_set_input = _Function("ggml_set_input", None, _c.POINTER(ggml_tensor))
ggml_set_output = _Function("ggml_set_output", None, _c.POINTER(ggml_tensor))
ggml_set_param = _Function("ggml_set_param", None, _c.POINTER(ggml_tensor))
ggml_set_loss = _Function("ggml_set_loss", None, _c.POINTER(ggml_tensor))
ggml_dup = _Function("ggml_dup", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_dup_inplace = _Function("ggml_dup_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_add = _Function("ggml_add", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_add_inplace = _Function("ggml_add_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_add_cast = _Function("ggml_add_cast", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int)
ggml_add_id = _Function("ggml_add_id", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_acc = _Function("ggml_acc", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_size_t, _c.c_size_t, _c.c_size_t, _c.c_size_t)
ggml_acc_inplace = _Function("ggml_acc_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_size_t, _c.c_size_t, _c.c_size_t, _c.c_size_t)
ggml_sub = _Function("ggml_sub", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_sub_inplace = _Function("ggml_sub_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_mul = _Function("ggml_mul", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_mul_inplace = _Function("ggml_mul_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_div = _Function("ggml_div", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_div_inplace = _Function("ggml_div_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_sqr = _Function("ggml_sqr", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_sqr_inplace = _Function("ggml_sqr_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_sqrt = _Function("ggml_sqrt", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_sqrt_inplace = _Function("ggml_sqrt_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_log = _Function("ggml_log", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_log_inplace = _Function("ggml_log_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_expm1 = _Function("ggml_expm1", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_expm1_inplace = _Function("ggml_expm1_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_softplus = _Function("ggml_softplus", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_softplus_inplace = _Function("ggml_softplus_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_sin = _Function("ggml_sin", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_sin_inplace = _Function("ggml_sin_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_cos = _Function("ggml_cos", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_cos_inplace = _Function("ggml_cos_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_sum = _Function("ggml_sum", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_sum_rows = _Function("ggml_sum_rows", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_cumsum = _Function("ggml_cumsum", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_mean = _Function("ggml_mean", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_argmax = _Function("ggml_argmax", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_count_equal = _Function("ggml_count_equal", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_repeat = _Function("ggml_repeat", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_repeat_4d = _Function("ggml_repeat_4d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_int64, _c.c_int64, _c.c_int64)
ggml_repeat_back = _Function("ggml_repeat_back", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_concat = _Function("ggml_concat", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32)
ggml_abs = _Function("ggml_abs", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_abs_inplace = _Function("ggml_abs_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_sgn = _Function("ggml_sgn", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_sgn_inplace = _Function("ggml_sgn_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_neg = _Function("ggml_neg", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_neg_inplace = _Function("ggml_neg_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_step = _Function("ggml_step", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_step_inplace = _Function("ggml_step_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_tanh = _Function("ggml_tanh", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_tanh_inplace = _Function("ggml_tanh_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_elu = _Function("ggml_elu", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_elu_inplace = _Function("ggml_elu_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_relu = _Function("ggml_relu", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_leaky_relu = _Function("ggml_leaky_relu", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float, _c.c_bool)
ggml_relu_inplace = _Function("ggml_relu_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_sigmoid = _Function("ggml_sigmoid", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_sigmoid_inplace = _Function("ggml_sigmoid_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_gelu = _Function("ggml_gelu", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_gelu_inplace = _Function("ggml_gelu_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_gelu_erf = _Function("ggml_gelu_erf", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_gelu_erf_inplace = _Function("ggml_gelu_erf_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_gelu_quick = _Function("ggml_gelu_quick", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_gelu_quick_inplace = _Function("ggml_gelu_quick_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_silu = _Function("ggml_silu", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_silu_inplace = _Function("ggml_silu_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_silu_back = _Function("ggml_silu_back", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_sigmoid_back = _Function("ggml_sigmoid_back", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_hardswish = _Function("ggml_hardswish", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_hardsigmoid = _Function("ggml_hardsigmoid", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_exp = _Function("ggml_exp", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_exp_inplace = _Function("ggml_exp_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_floor = _Function("ggml_floor", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_floor_inplace = _Function("ggml_floor_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_ceil = _Function("ggml_ceil", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_ceil_inplace = _Function("ggml_ceil_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_round = _Function("ggml_round", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_round_inplace = _Function("ggml_round_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_trunc = _Function("ggml_trunc", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_trunc_inplace = _Function("ggml_trunc_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_xielu = _Function("ggml_xielu", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float, _c.c_float, _c.c_float, _c.c_float)
ggml_glu = _Function("ggml_glu", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int, _c.c_bool)
ggml_reglu = _Function("ggml_reglu", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_reglu_swapped = _Function("ggml_reglu_swapped", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_geglu = _Function("ggml_geglu", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_geglu_swapped = _Function("ggml_geglu_swapped", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_swiglu = _Function("ggml_swiglu", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_swiglu_swapped = _Function("ggml_swiglu_swapped", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_geglu_erf = _Function("ggml_geglu_erf", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_geglu_erf_swapped = _Function("ggml_geglu_erf_swapped", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_geglu_quick = _Function("ggml_geglu_quick", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_geglu_quick_swapped = _Function("ggml_geglu_quick_swapped", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_glu_split = _Function("ggml_glu_split", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int)
ggml_reglu_split = _Function("ggml_reglu_split", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_geglu_split = _Function("ggml_geglu_split", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_swiglu_split = _Function("ggml_swiglu_split", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_geglu_erf_split = _Function("ggml_geglu_erf_split", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_geglu_quick_split = _Function("ggml_geglu_quick_split", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_swiglu_oai = _Function("ggml_swiglu_oai", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_float, _c.c_float)
ggml_swiglu_clamp = _Function("ggml_swiglu_clamp", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_float)
ggml_norm = _Function("ggml_norm", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float)
ggml_norm_inplace = _Function("ggml_norm_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float)
ggml_rms_norm = _Function("ggml_rms_norm", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float)
ggml_rms_norm_inplace = _Function("ggml_rms_norm_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float)
ggml_group_norm = _Function("ggml_group_norm", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_float)
ggml_group_norm_inplace = _Function("ggml_group_norm_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_float)
ggml_l2_norm = _Function("ggml_l2_norm", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float)
ggml_l2_norm_inplace = _Function("ggml_l2_norm_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float)
ggml_rms_norm_back = _Function("ggml_rms_norm_back", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_float)
ggml_prec_set_acc = _Function("ggml_prec_set_acc", _c.c_bool, _c.POINTER(ggml_tensor), _c.c_int)
ggml_prec_set_src = _Function("ggml_prec_set_src", _c.c_bool, _c.POINTER(ggml_tensor), _c.c_int, _c.c_int32)
ggml_prec_get_acc = _Function("ggml_prec_get_acc", _c.c_int, _c.POINTER(ggml_tensor))
ggml_prec_get_src = _Function("ggml_prec_get_src", _c.c_int, _c.POINTER(ggml_tensor), _c.c_int32)
ggml_mul_mat = _Function("ggml_mul_mat", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_mul_mat_set_hint = _Function("ggml_mul_mat_set_hint", None, _c.POINTER(ggml_tensor), _c.c_int)
ggml_mul_mat_id = _Function("ggml_mul_mat_id", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_out_prod = _Function("ggml_out_prod", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_scale = _Function("ggml_scale", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float)
ggml_scale_inplace = _Function("ggml_scale_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float)
ggml_scale_bias = _Function("ggml_scale_bias", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float, _c.c_float)
ggml_scale_bias_inplace = _Function("ggml_scale_bias_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float, _c.c_float)
ggml_set = _Function("ggml_set", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_size_t, _c.c_size_t, _c.c_size_t, _c.c_size_t)
ggml_set_inplace = _Function("ggml_set_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_size_t, _c.c_size_t, _c.c_size_t, _c.c_size_t)
ggml_set_1d = _Function("ggml_set_1d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_size_t)
ggml_set_1d_inplace = _Function("ggml_set_1d_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_size_t)
ggml_set_2d = _Function("ggml_set_2d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_size_t, _c.c_size_t)
ggml_set_2d_inplace = _Function("ggml_set_2d_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_size_t, _c.c_size_t)
ggml_cpy = _Function("ggml_cpy", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_cast = _Function("ggml_cast", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int)
ggml_cont = _Function("ggml_cont", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_cont_1d = _Function("ggml_cont_1d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64)
ggml_cont_2d = _Function("ggml_cont_2d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_int64)
ggml_cont_3d = _Function("ggml_cont_3d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_int64, _c.c_int64)
ggml_cont_4d = _Function("ggml_cont_4d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_int64, _c.c_int64, _c.c_int64)
ggml_reshape = _Function("ggml_reshape", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_reshape_1d = _Function("ggml_reshape_1d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64)
ggml_reshape_2d = _Function("ggml_reshape_2d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_int64)
ggml_reshape_3d = _Function("ggml_reshape_3d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_int64, _c.c_int64)
ggml_reshape_4d = _Function("ggml_reshape_4d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_int64, _c.c_int64, _c.c_int64)
ggml_view_1d = _Function("ggml_view_1d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_size_t)
ggml_view_2d = _Function("ggml_view_2d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_int64, _c.c_size_t, _c.c_size_t)
ggml_view_3d = _Function("ggml_view_3d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_int64, _c.c_int64, _c.c_size_t, _c.c_size_t, _c.c_size_t)
ggml_view_4d = _Function("ggml_view_4d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_int64, _c.c_int64, _c.c_int64, _c.c_size_t, _c.c_size_t, _c.c_size_t, _c.c_size_t)
ggml_permute = _Function("ggml_permute", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_transpose = _Function("ggml_transpose", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_get_rows = _Function("ggml_get_rows", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_get_rows_back = _Function("ggml_get_rows_back", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_set_rows = _Function("ggml_set_rows", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_diag = _Function("ggml_diag", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_clamp = _Function("ggml_clamp", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float, _c.c_float)
ggml_clamp_inplace = _Function("ggml_clamp_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float, _c.c_float)
ggml_soft_max = _Function("ggml_soft_max", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_soft_max_inplace = _Function("ggml_soft_max_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor))
ggml_soft_max_ext = _Function("ggml_soft_max_ext", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_float, _c.c_float)
ggml_soft_max_ext_inplace = _Function("ggml_soft_max_ext_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_float, _c.c_float)
ggml_soft_max_add_sinks = _Function("ggml_soft_max_add_sinks", None, _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_soft_max_ext_back = _Function("ggml_soft_max_ext_back", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_float, _c.c_float)
ggml_soft_max_ext_back_inplace = _Function("ggml_soft_max_ext_back_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_float, _c.c_float)
ggml_rope = _Function("ggml_rope", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32)
ggml_rope_inplace = _Function("ggml_rope_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32)
ggml_rope_ext = _Function("ggml_rope_ext", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_float, _c.c_float, _c.c_float, _c.c_float, _c.c_float, _c.c_float)
ggml_rope_multi = _Function("ggml_rope_multi", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.POINTER(_c.c_int32), _c.c_int32, _c.c_int32, _c.c_float, _c.c_float, _c.c_float, _c.c_float, _c.c_float, _c.c_float)
ggml_rope_ext_inplace = _Function("ggml_rope_ext_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_float, _c.c_float, _c.c_float, _c.c_float, _c.c_float, _c.c_float)
ggml_rope_multi_inplace = _Function("ggml_rope_multi_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.POINTER(_c.c_int32), _c.c_int32, _c.c_int32, _c.c_float, _c.c_float, _c.c_float, _c.c_float, _c.c_float, _c.c_float)
ggml_rope_ext_back = _Function("ggml_rope_ext_back", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_float, _c.c_float, _c.c_float, _c.c_float, _c.c_float, _c.c_float)
ggml_rope_multi_back = _Function("ggml_rope_multi_back", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.POINTER(_c.c_int32), _c.c_int32, _c.c_int32, _c.c_float, _c.c_float, _c.c_float, _c.c_float, _c.c_float, _c.c_float)
ggml_rope_set_offset = _Function("ggml_rope_set_offset", _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32)
ggml_rope_set_truncate = _Function("ggml_rope_set_truncate", _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_bool)
ggml_im2col = _Function("ggml_im2col", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_bool, _c.c_int)
ggml_im2col_back = _Function("ggml_im2col_back", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(_c.c_int64), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_bool)
ggml_col2im_1d = _Function("ggml_col2im_1d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32)
ggml_conv_1d = _Function("ggml_conv_1d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32)
ggml_conv_1d_ph = _Function("ggml_conv_1d_ph", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32)
ggml_conv_1d_dw = _Function("ggml_conv_1d_dw", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32)
ggml_conv_1d_dw_ph = _Function("ggml_conv_1d_dw_ph", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32)
ggml_conv_transpose_1d = _Function("ggml_conv_transpose_1d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32)
ggml_conv_2d = _Function("ggml_conv_2d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_im2col_3d = _Function("ggml_im2col_3d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int)
ggml_conv_3d = _Function("ggml_conv_3d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_conv_2d_sk_p0 = _Function("ggml_conv_2d_sk_p0", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_conv_2d_s1_ph = _Function("ggml_conv_2d_s1_ph", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_conv_2d_dw = _Function("ggml_conv_2d_dw", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_conv_2d_dw_direct = _Function("ggml_conv_2d_dw_direct", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_conv_transpose_2d_p0 = _Function("ggml_conv_transpose_2d_p0", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32)
ggml_conv_2d_direct = _Function("ggml_conv_2d_direct", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_conv_3d_direct = _Function("ggml_conv_3d_direct", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_pool_1d = _Function("ggml_pool_1d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_pool_2d = _Function("ggml_pool_2d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_float, _c.c_float)
ggml_pool_2d_back = _Function("ggml_pool_2d_back", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_float, _c.c_float)
ggml_upscale = _Function("ggml_upscale", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int)
ggml_interpolate = _Function("ggml_interpolate", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int64, _c.c_int64, _c.c_int64, _c.c_int64, _c.c_uint32)
ggml_pad = _Function("ggml_pad", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_pad_circular = _Function("ggml_pad_circular", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_pad_ext = _Function("ggml_pad_ext", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_pad_ext_circular = _Function("ggml_pad_ext_circular", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_pad_reflect_1d = _Function("ggml_pad_reflect_1d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32)
ggml_roll = _Function("ggml_roll", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_tri = _Function("ggml_tri", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int)
ggml_fill = _Function("ggml_fill", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float)
ggml_fill_inplace = _Function("ggml_fill_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_float)
ggml_timestep_embedding = _Function("ggml_timestep_embedding", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32)
ggml_argsort = _Function("ggml_argsort", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int)
ggml_argsort_top_k = _Function("ggml_argsort_top_k", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32)
ggml_top_k = _Function("ggml_top_k", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32)
ggml_arange = _Function("ggml_arange", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.c_float, _c.c_float, _c.c_float)
ggml_flash_attn_ext = _Function("ggml_flash_attn_ext", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_float, _c.c_float, _c.c_float)
ggml_flash_attn_ext_rows = _Function("ggml_flash_attn_ext_rows", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_float, _c.c_float, _c.c_float)
ggml_flash_attn_ext_get_prec = _Function("ggml_flash_attn_ext_get_prec", _c.c_int, _c.POINTER(ggml_tensor))
ggml_flash_attn_ext_set_n_kv_max = _Function("ggml_flash_attn_ext_set_n_kv_max", None, _c.POINTER(ggml_tensor), _c.c_int32)
ggml_flash_attn_ext_add_sinks = _Function("ggml_flash_attn_ext_add_sinks", None, _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_flash_attn_back = _Function("ggml_flash_attn_back", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_bool)
ggml_ssm_conv = _Function("ggml_ssm_conv", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_ssm_scan = _Function("ggml_ssm_scan", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int64)
ggml_win_part = _Function("ggml_win_part", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32)
ggml_win_unpart = _Function("ggml_win_unpart", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32)
ggml_unary = _Function("ggml_unary", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int)
ggml_unary_inplace = _Function("ggml_unary_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int)
ggml_get_rel_pos = _Function("ggml_get_rel_pos", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32)
ggml_add_rel_pos = _Function("ggml_add_rel_pos", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_add_rel_pos_inplace = _Function("ggml_add_rel_pos_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_rwkv_wkv6 = _Function("ggml_rwkv_wkv6", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_gated_linear_attn = _Function("ggml_gated_linear_attn", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_float)
ggml_rwkv_wkv7 = _Function("ggml_rwkv_wkv7", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_solve_tri = _Function("ggml_solve_tri", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_bool, _c.c_bool, _c.c_bool)
ggml_gated_delta_net = _Function("ggml_gated_delta_net", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int64)
ggml_lightning_indexer = _Function("ggml_lightning_indexer", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_dsv4_hc_comb = _Function("ggml_dsv4_hc_comb", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_float, _c.c_int32)
ggml_dsv4_hc_pre = _Function("ggml_dsv4_hc_pre", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_dsv4_hc_pre_gated = _Function("ggml_dsv4_hc_pre_gated", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_float)
ggml_dsv4_hc_post = _Function("ggml_dsv4_hc_post", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_top_k_mask = _Function("ggml_top_k_mask", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_map_custom1 = _Function("ggml_map_custom1", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), ggml_custom1_op_t, _c.c_int32, _c.c_void_p)
ggml_map_custom1_inplace = _Function("ggml_map_custom1_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), ggml_custom1_op_t, _c.c_int32, _c.c_void_p)
ggml_map_custom2 = _Function("ggml_map_custom2", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), ggml_custom2_op_t, _c.c_int32, _c.c_void_p)
ggml_map_custom2_inplace = _Function("ggml_map_custom2_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), ggml_custom2_op_t, _c.c_int32, _c.c_void_p)
ggml_map_custom3 = _Function("ggml_map_custom3", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), ggml_custom3_op_t, _c.c_int32, _c.c_void_p)
ggml_map_custom3_inplace = _Function("ggml_map_custom3_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), ggml_custom3_op_t, _c.c_int32, _c.c_void_p)
ggml_custom_4d = _Function("ggml_custom_4d", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.c_int, _c.c_int64, _c.c_int64, _c.c_int64, _c.c_int64, _c.POINTER(_c.POINTER(ggml_tensor)), _c.c_int32, ggml_custom_op_t, _c.c_int32, _c.c_void_p)
ggml_custom_inplace = _Function("ggml_custom_inplace", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(_c.POINTER(ggml_tensor)), _c.c_int32, ggml_custom_op_t, _c.c_int32, _c.c_void_p)
ggml_sleep = _Function("ggml_sleep", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.c_int32)
ggml_cross_entropy_loss = _Function("ggml_cross_entropy_loss", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_cross_entropy_loss_back = _Function("ggml_cross_entropy_loss_back", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_opt_step_adamw = _Function("ggml_opt_step_adamw", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_opt_step_sgd = _Function("ggml_opt_step_sgd", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_build_forward_select = _Function("ggml_build_forward_select", _c.POINTER(ggml_tensor), _c.POINTER(ggml_cgraph), _c.POINTER(_c.POINTER(ggml_tensor)), _c.c_int32, _c.c_int32)
ggml_build_forward_expand = _Function("ggml_build_forward_expand", None, _c.POINTER(ggml_cgraph), _c.POINTER(ggml_tensor))
ggml_build_forward_order = _Function("ggml_build_forward_order", None, _c.POINTER(ggml_cgraph), _c.POINTER(ggml_tensor))
ggml_build_backward_expand = _Function("ggml_build_backward_expand", None, _c.POINTER(ggml_context), _c.POINTER(ggml_cgraph), _c.POINTER(_c.POINTER(ggml_tensor)))
ggml_new_graph = _Function("ggml_new_graph", _c.POINTER(ggml_cgraph), _c.POINTER(ggml_context))
ggml_new_graph_custom = _Function("ggml_new_graph_custom", _c.POINTER(ggml_cgraph), _c.POINTER(ggml_context), _c.c_size_t, _c.c_bool)
ggml_graph_dup = _Function("ggml_graph_dup", _c.POINTER(ggml_cgraph), _c.POINTER(ggml_context), _c.POINTER(ggml_cgraph), _c.c_bool)
ggml_graph_cpy = _Function("ggml_graph_cpy", None, _c.POINTER(ggml_cgraph), _c.POINTER(ggml_cgraph))
ggml_graph_reset = _Function("ggml_graph_reset", None, _c.POINTER(ggml_cgraph))
ggml_graph_clear = _Function("ggml_graph_clear", None, _c.POINTER(ggml_cgraph))
ggml_graph_size = _Function("ggml_graph_size", _c.c_int32, _c.POINTER(ggml_cgraph))
ggml_graph_node = _Function("ggml_graph_node", _c.POINTER(ggml_tensor), _c.POINTER(ggml_cgraph), _c.c_int32)
ggml_graph_nodes = _Function("ggml_graph_nodes", _c.POINTER(_c.POINTER(ggml_tensor)), _c.POINTER(ggml_cgraph))
ggml_graph_n_nodes = _Function("ggml_graph_n_nodes", _c.c_int32, _c.POINTER(ggml_cgraph))
ggml_graph_add_node = _Function("ggml_graph_add_node", None, _c.POINTER(ggml_cgraph), _c.POINTER(ggml_tensor))
ggml_graph_overhead = _Function("ggml_graph_overhead", _c.c_size_t)
ggml_graph_overhead_custom = _Function("ggml_graph_overhead_custom", _c.c_size_t, _c.c_size_t, _c.c_bool)
ggml_graph_get_tensor = _Function("ggml_graph_get_tensor", _c.POINTER(ggml_tensor), _c.POINTER(ggml_cgraph), _c.c_char_p)
ggml_graph_get_grad = _Function("ggml_graph_get_grad", _c.POINTER(ggml_tensor), _c.POINTER(ggml_cgraph), _c.POINTER(ggml_tensor))
ggml_graph_get_grad_acc = _Function("ggml_graph_get_grad_acc", _c.POINTER(ggml_tensor), _c.POINTER(ggml_cgraph), _c.POINTER(ggml_tensor))
ggml_graph_print = _Function("ggml_graph_print", None, _c.POINTER(ggml_cgraph))
ggml_graph_dump_dot = _Function("ggml_graph_dump_dot", None, _c.POINTER(ggml_cgraph), _c.POINTER(ggml_cgraph), _c.c_char_p)
ggml_log_get = _Function("ggml_log_get", None, _c.POINTER(ggml_log_callback), _c.POINTER(_c.c_void_p))
ggml_log_set = _Function("ggml_log_set", None, ggml_log_callback, _c.c_void_p)
ggml_set_zero = _Function("ggml_set_zero", _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_quantize_init = _Function("ggml_quantize_init", None, _c.c_int)
ggml_quantize_free = _Function("ggml_quantize_free", None)
ggml_quantize_requires_imatrix = _Function("ggml_quantize_requires_imatrix", _c.c_bool, _c.c_int)
ggml_quantize_chunk = _Function("ggml_quantize_chunk", _c.c_size_t, _c.c_int, _c.POINTER(_c.c_float), _c.c_void_p, _c.c_int64, _c.c_int64, _c.c_int64, _c.POINTER(_c.c_float))
ggml_get_type_traits = _Function("ggml_get_type_traits", _c.POINTER(ggml_type_traits), _c.c_int)
ggml_threadpool_params_default = _Function("ggml_threadpool_params_default", ggml_threadpool_params, _c.c_int32)
ggml_threadpool_params_init = _Function("ggml_threadpool_params_init", None, _c.POINTER(ggml_threadpool_params), _c.c_int32)
ggml_threadpool_params_match = _Function("ggml_threadpool_params_match", _c.c_bool, _c.POINTER(ggml_threadpool_params), _c.POINTER(ggml_threadpool_params))
ggml_tallocr_new = _Function("ggml_tallocr_new", ggml_tallocr, _c.POINTER(ggml_backend_buffer))
ggml_tallocr_alloc = _Function("ggml_tallocr_alloc", _c.c_int, _c.POINTER(ggml_tallocr), _c.POINTER(ggml_tensor))
ggml_gallocr_new = _Function("ggml_gallocr_new", _c.POINTER(ggml_gallocr), _c.POINTER(ggml_backend_buffer_type))
ggml_gallocr_new_n = _Function("ggml_gallocr_new_n", _c.POINTER(ggml_gallocr), _c.POINTER(_c.POINTER(ggml_backend_buffer_type)), _c.c_int32)
ggml_gallocr_free = _Function("ggml_gallocr_free", None, _c.POINTER(ggml_gallocr))
ggml_gallocr_reserve = _Function("ggml_gallocr_reserve", _c.c_bool, _c.POINTER(ggml_gallocr), _c.POINTER(ggml_cgraph))
ggml_gallocr_reserve_n_size = _Function("ggml_gallocr_reserve_n_size", None, _c.POINTER(ggml_gallocr), _c.POINTER(ggml_cgraph), _c.POINTER(_c.c_int32), _c.POINTER(_c.c_int32), _c.POINTER(_c.c_size_t))
ggml_gallocr_reserve_n = _Function("ggml_gallocr_reserve_n", _c.c_bool, _c.POINTER(ggml_gallocr), _c.POINTER(ggml_cgraph), _c.POINTER(_c.c_int32), _c.POINTER(_c.c_int32))
ggml_gallocr_alloc_graph = _Function("ggml_gallocr_alloc_graph", _c.c_bool, _c.POINTER(ggml_gallocr), _c.POINTER(ggml_cgraph))
ggml_gallocr_get_buffer_size = _Function("ggml_gallocr_get_buffer_size", _c.c_size_t, _c.POINTER(ggml_gallocr), _c.c_int32)
ggml_backend_alloc_ctx_tensors_from_buft_size = _Function("ggml_backend_alloc_ctx_tensors_from_buft_size", _c.c_size_t, _c.POINTER(ggml_context), _c.POINTER(ggml_backend_buffer_type))
ggml_backend_alloc_ctx_tensors_from_buft = _Function("ggml_backend_alloc_ctx_tensors_from_buft", _c.POINTER(ggml_backend_buffer), _c.POINTER(ggml_context), _c.POINTER(ggml_backend_buffer_type))
ggml_backend_alloc_ctx_tensors = _Function("ggml_backend_alloc_ctx_tensors", _c.POINTER(ggml_backend_buffer), _c.POINTER(ggml_context), _c.POINTER(ggml_backend))
ggml_backend_buft_name = _Function("ggml_backend_buft_name", _c.c_char_p, _c.POINTER(ggml_backend_buffer_type))
ggml_backend_buft_alloc_buffer = _Function("ggml_backend_buft_alloc_buffer", _c.POINTER(ggml_backend_buffer), _c.POINTER(ggml_backend_buffer_type), _c.c_size_t)
ggml_backend_buft_alloc_buffer_n = _Function("ggml_backend_buft_alloc_buffer_n", _c.POINTER(ggml_backend_buffer), _c.POINTER(ggml_backend_buffer_type), _c.POINTER(_c.POINTER(ggml_tensor)), _c.c_int32)
ggml_backend_buft_get_alignment = _Function("ggml_backend_buft_get_alignment", _c.c_size_t, _c.POINTER(ggml_backend_buffer_type))
ggml_backend_buft_get_max_size = _Function("ggml_backend_buft_get_max_size", _c.c_size_t, _c.POINTER(ggml_backend_buffer_type))
ggml_backend_buft_get_alloc_size = _Function("ggml_backend_buft_get_alloc_size", _c.c_size_t, _c.POINTER(ggml_backend_buffer_type), _c.POINTER(ggml_tensor))
ggml_backend_buft_get_alloc_size_n = _Function("ggml_backend_buft_get_alloc_size_n", _c.c_size_t, _c.POINTER(ggml_backend_buffer_type), _c.POINTER(_c.POINTER(ggml_tensor)), _c.c_int32)
ggml_backend_buft_is_host = _Function("ggml_backend_buft_is_host", _c.c_bool, _c.POINTER(ggml_backend_buffer_type))
ggml_backend_buft_get_device = _Function("ggml_backend_buft_get_device", _c.POINTER(ggml_backend_device), _c.POINTER(ggml_backend_buffer_type))
ggml_backend_buffer_name = _Function("ggml_backend_buffer_name", _c.c_char_p, _c.POINTER(ggml_backend_buffer))
ggml_backend_buffer_free = _Function("ggml_backend_buffer_free", None, _c.POINTER(ggml_backend_buffer))
ggml_backend_buffer_get_base = _Function("ggml_backend_buffer_get_base", _c.c_void_p, _c.POINTER(ggml_backend_buffer))
ggml_backend_buffer_get_size = _Function("ggml_backend_buffer_get_size", _c.c_size_t, _c.POINTER(ggml_backend_buffer))
ggml_backend_buffer_init_tensor = _Function("ggml_backend_buffer_init_tensor", _c.c_int, _c.POINTER(ggml_backend_buffer), _c.POINTER(ggml_tensor))
ggml_backend_buffer_get_alignment = _Function("ggml_backend_buffer_get_alignment", _c.c_size_t, _c.POINTER(ggml_backend_buffer))
ggml_backend_buffer_get_max_size = _Function("ggml_backend_buffer_get_max_size", _c.c_size_t, _c.POINTER(ggml_backend_buffer))
ggml_backend_buffer_get_alloc_size = _Function("ggml_backend_buffer_get_alloc_size", _c.c_size_t, _c.POINTER(ggml_backend_buffer), _c.POINTER(ggml_tensor))
ggml_backend_buffer_clear = _Function("ggml_backend_buffer_clear", None, _c.POINTER(ggml_backend_buffer), _c.c_uint8)
ggml_backend_buffer_is_host = _Function("ggml_backend_buffer_is_host", _c.c_bool, _c.POINTER(ggml_backend_buffer))
ggml_backend_buffer_set_usage = _Function("ggml_backend_buffer_set_usage", None, _c.POINTER(ggml_backend_buffer), _c.c_int)
ggml_backend_buffer_get_usage = _Function("ggml_backend_buffer_get_usage", _c.c_int, _c.POINTER(ggml_backend_buffer))
ggml_backend_buffer_get_type = _Function("ggml_backend_buffer_get_type", _c.POINTER(ggml_backend_buffer_type), _c.POINTER(ggml_backend_buffer))
ggml_backend_buffer_reset = _Function("ggml_backend_buffer_reset", None, _c.POINTER(ggml_backend_buffer))
ggml_backend_tensor_copy = _Function("ggml_backend_tensor_copy", None, _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_backend_tensor_copy_n = _Function("ggml_backend_tensor_copy_n", None, _c.POINTER(_c.POINTER(ggml_tensor)), _c.POINTER(_c.POINTER(ggml_tensor)), _c.c_size_t)
ggml_backend_guid = _Function("ggml_backend_guid", _c.POINTER(_c.c_uint8 * 16), _c.POINTER(ggml_backend))
ggml_backend_name = _Function("ggml_backend_name", _c.c_char_p, _c.POINTER(ggml_backend))
ggml_backend_free = _Function("ggml_backend_free", None, _c.POINTER(ggml_backend))
ggml_backend_get_default_buffer_type = _Function("ggml_backend_get_default_buffer_type", _c.POINTER(ggml_backend_buffer_type), _c.POINTER(ggml_backend))
ggml_backend_alloc_buffer = _Function("ggml_backend_alloc_buffer", _c.POINTER(ggml_backend_buffer), _c.POINTER(ggml_backend), _c.c_size_t)
ggml_backend_get_alignment = _Function("ggml_backend_get_alignment", _c.c_size_t, _c.POINTER(ggml_backend))
ggml_backend_get_max_size = _Function("ggml_backend_get_max_size", _c.c_size_t, _c.POINTER(ggml_backend))
ggml_backend_tensor_set_async = _Function("ggml_backend_tensor_set_async", None, _c.POINTER(ggml_backend), _c.POINTER(ggml_tensor), _c.c_void_p, _c.c_size_t, _c.c_size_t)
ggml_backend_tensor_get_async = _Function("ggml_backend_tensor_get_async", None, _c.POINTER(ggml_backend), _c.POINTER(ggml_tensor), _c.c_void_p, _c.c_size_t, _c.c_size_t)
ggml_backend_tensor_set_2d_async = _Function("ggml_backend_tensor_set_2d_async", None, _c.POINTER(ggml_backend), _c.POINTER(ggml_tensor), _c.c_void_p, _c.c_size_t, _c.c_size_t, _c.c_size_t, _c.c_size_t, _c.c_size_t)
ggml_backend_tensor_get_2d_async = _Function("ggml_backend_tensor_get_2d_async", None, _c.POINTER(ggml_backend), _c.POINTER(ggml_tensor), _c.c_void_p, _c.c_size_t, _c.c_size_t, _c.c_size_t, _c.c_size_t, _c.c_size_t)
ggml_backend_tensor_set = _Function("ggml_backend_tensor_set", None, _c.POINTER(ggml_tensor), _c.c_void_p, _c.c_size_t, _c.c_size_t)
ggml_backend_tensor_get = _Function("ggml_backend_tensor_get", None, _c.POINTER(ggml_tensor), _c.c_void_p, _c.c_size_t, _c.c_size_t)
ggml_backend_tensor_set_2d = _Function("ggml_backend_tensor_set_2d", None, _c.POINTER(ggml_tensor), _c.c_void_p, _c.c_size_t, _c.c_size_t, _c.c_size_t, _c.c_size_t, _c.c_size_t)
ggml_backend_tensor_get_2d = _Function("ggml_backend_tensor_get_2d", None, _c.POINTER(ggml_tensor), _c.c_void_p, _c.c_size_t, _c.c_size_t, _c.c_size_t, _c.c_size_t, _c.c_size_t)
ggml_backend_tensor_set_n = _Function("ggml_backend_tensor_set_n", None, _c.POINTER(_c.POINTER(ggml_tensor)), _c.c_void_p, _c.POINTER(_c.c_size_t), _c.POINTER(_c.c_size_t), _c.POINTER(_c.c_size_t), _c.c_size_t)
ggml_backend_tensor_get_n = _Function("ggml_backend_tensor_get_n", None, _c.POINTER(_c.POINTER(ggml_tensor)), _c.c_void_p, _c.POINTER(_c.c_size_t), _c.POINTER(_c.c_size_t), _c.POINTER(_c.c_size_t), _c.c_size_t)
ggml_backend_tensor_memset = _Function("ggml_backend_tensor_memset", None, _c.POINTER(ggml_tensor), _c.c_uint8, _c.c_size_t, _c.c_size_t)
ggml_backend_synchronize = _Function("ggml_backend_synchronize", None, _c.POINTER(ggml_backend))
ggml_backend_graph_plan_create = _Function("ggml_backend_graph_plan_create", _c.c_void_p, _c.POINTER(ggml_backend), _c.POINTER(ggml_cgraph))
ggml_backend_graph_plan_free = _Function("ggml_backend_graph_plan_free", None, _c.POINTER(ggml_backend), _c.c_void_p)
ggml_backend_graph_plan_compute = _Function("ggml_backend_graph_plan_compute", _c.c_int, _c.POINTER(ggml_backend), _c.c_void_p)
ggml_backend_graph_compute = _Function("ggml_backend_graph_compute", _c.c_int, _c.POINTER(ggml_backend), _c.POINTER(ggml_cgraph))
ggml_backend_graph_compute_async = _Function("ggml_backend_graph_compute_async", _c.c_int, _c.POINTER(ggml_backend), _c.POINTER(ggml_cgraph))
ggml_backend_supports_op = _Function("ggml_backend_supports_op", _c.c_bool, _c.POINTER(ggml_backend), _c.POINTER(ggml_tensor))
ggml_backend_supports_buft = _Function("ggml_backend_supports_buft", _c.c_bool, _c.POINTER(ggml_backend), _c.POINTER(ggml_backend_buffer_type))
ggml_backend_offload_op = _Function("ggml_backend_offload_op", _c.c_bool, _c.POINTER(ggml_backend), _c.POINTER(ggml_tensor))
ggml_backend_tensor_copy_async = _Function("ggml_backend_tensor_copy_async", None, _c.POINTER(ggml_backend), _c.POINTER(ggml_backend), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_backend_get_device = _Function("ggml_backend_get_device", _c.POINTER(ggml_backend_device), _c.POINTER(ggml_backend))
ggml_backend_event_new = _Function("ggml_backend_event_new", _c.POINTER(ggml_backend_event), _c.POINTER(ggml_backend_device))
ggml_backend_event_free = _Function("ggml_backend_event_free", None, _c.POINTER(ggml_backend_event))
ggml_backend_event_record = _Function("ggml_backend_event_record", None, _c.POINTER(ggml_backend_event), _c.POINTER(ggml_backend))
ggml_backend_event_synchronize = _Function("ggml_backend_event_synchronize", None, _c.POINTER(ggml_backend_event))
ggml_backend_event_wait = _Function("ggml_backend_event_wait", None, _c.POINTER(ggml_backend), _c.POINTER(ggml_backend_event))
ggml_backend_dev_name = _Function("ggml_backend_dev_name", _c.c_char_p, _c.POINTER(ggml_backend_device))
ggml_backend_dev_description = _Function("ggml_backend_dev_description", _c.c_char_p, _c.POINTER(ggml_backend_device))
ggml_backend_dev_memory = _Function("ggml_backend_dev_memory", None, _c.POINTER(ggml_backend_device), _c.POINTER(_c.c_size_t), _c.POINTER(_c.c_size_t))
ggml_backend_dev_type = _Function("ggml_backend_dev_type", _c.c_int, _c.POINTER(ggml_backend_device))
ggml_backend_dev_get_props = _Function("ggml_backend_dev_get_props", None, _c.POINTER(ggml_backend_device), _c.POINTER(ggml_backend_dev_props))
ggml_backend_dev_backend_reg = _Function("ggml_backend_dev_backend_reg", _c.POINTER(ggml_backend_reg), _c.POINTER(ggml_backend_device))
ggml_backend_dev_init = _Function("ggml_backend_dev_init", _c.POINTER(ggml_backend), _c.POINTER(ggml_backend_device), _c.c_char_p)
ggml_backend_dev_buffer_type = _Function("ggml_backend_dev_buffer_type", _c.POINTER(ggml_backend_buffer_type), _c.POINTER(ggml_backend_device))
ggml_backend_dev_host_buffer_type = _Function("ggml_backend_dev_host_buffer_type", _c.POINTER(ggml_backend_buffer_type), _c.POINTER(ggml_backend_device))
ggml_backend_dev_buffer_from_host_ptr = _Function("ggml_backend_dev_buffer_from_host_ptr", _c.POINTER(ggml_backend_buffer), _c.POINTER(ggml_backend_device), _c.c_void_p, _c.c_size_t, _c.c_size_t)
ggml_backend_dev_supports_op = _Function("ggml_backend_dev_supports_op", _c.c_bool, _c.POINTER(ggml_backend_device), _c.POINTER(ggml_tensor))
ggml_backend_dev_supports_buft = _Function("ggml_backend_dev_supports_buft", _c.c_bool, _c.POINTER(ggml_backend_device), _c.POINTER(ggml_backend_buffer_type))
ggml_backend_dev_offload_op = _Function("ggml_backend_dev_offload_op", _c.c_bool, _c.POINTER(ggml_backend_device), _c.POINTER(ggml_tensor))
ggml_backend_reg_name = _Function("ggml_backend_reg_name", _c.c_char_p, _c.POINTER(ggml_backend_reg))
ggml_backend_reg_dev_count = _Function("ggml_backend_reg_dev_count", _c.c_size_t, _c.POINTER(ggml_backend_reg))
ggml_backend_reg_dev_get = _Function("ggml_backend_reg_dev_get", _c.POINTER(ggml_backend_device), _c.POINTER(ggml_backend_reg), _c.c_size_t)
ggml_backend_reg_get_proc_address = _Function("ggml_backend_reg_get_proc_address", _c.c_void_p, _c.POINTER(ggml_backend_reg), _c.c_char_p)
ggml_backend_register = _Function("ggml_backend_register", None, _c.POINTER(ggml_backend_reg))
ggml_backend_device_register = _Function("ggml_backend_device_register", None, _c.POINTER(ggml_backend_device))
ggml_backend_reg_count = _Function("ggml_backend_reg_count", _c.c_size_t)
ggml_backend_reg_get = _Function("ggml_backend_reg_get", _c.POINTER(ggml_backend_reg), _c.c_size_t)
ggml_backend_reg_by_name = _Function("ggml_backend_reg_by_name", _c.POINTER(ggml_backend_reg), _c.c_char_p)
ggml_backend_dev_count = _Function("ggml_backend_dev_count", _c.c_size_t)
ggml_backend_dev_get = _Function("ggml_backend_dev_get", _c.POINTER(ggml_backend_device), _c.c_size_t)
ggml_backend_dev_by_name = _Function("ggml_backend_dev_by_name", _c.POINTER(ggml_backend_device), _c.c_char_p)
ggml_backend_dev_by_type = _Function("ggml_backend_dev_by_type", _c.POINTER(ggml_backend_device), _c.c_int)
ggml_backend_init_by_name = _Function("ggml_backend_init_by_name", _c.POINTER(ggml_backend), _c.c_char_p, _c.c_char_p)
ggml_backend_init_by_type = _Function("ggml_backend_init_by_type", _c.POINTER(ggml_backend), _c.c_int, _c.c_char_p)
ggml_backend_init_best = _Function("ggml_backend_init_best", _c.POINTER(ggml_backend))
ggml_backend_load = _Function("ggml_backend_load", _c.POINTER(ggml_backend_reg), _c.c_char_p)
ggml_backend_unload = _Function("ggml_backend_unload", None, _c.POINTER(ggml_backend_reg))
ggml_backend_load_all = _Function("ggml_backend_load_all", None)
ggml_backend_load_all_from_path = _Function("ggml_backend_load_all_from_path", None, _c.c_char_p)
ggml_backend_sched_new = _Function("ggml_backend_sched_new", _c.POINTER(ggml_backend_sched), _c.POINTER(_c.POINTER(ggml_backend)), _c.POINTER(_c.POINTER(ggml_backend_buffer_type)), _c.c_int32, _c.c_size_t, _c.c_bool, _c.c_bool)
ggml_backend_sched_free = _Function("ggml_backend_sched_free", None, _c.POINTER(ggml_backend_sched))
ggml_backend_sched_reserve_size = _Function("ggml_backend_sched_reserve_size", None, _c.POINTER(ggml_backend_sched), _c.POINTER(ggml_cgraph), _c.POINTER(_c.c_size_t))
ggml_backend_sched_reserve = _Function("ggml_backend_sched_reserve", _c.c_bool, _c.POINTER(ggml_backend_sched), _c.POINTER(ggml_cgraph))
ggml_backend_sched_get_n_backends = _Function("ggml_backend_sched_get_n_backends", _c.c_int32, _c.POINTER(ggml_backend_sched))
ggml_backend_sched_get_backend = _Function("ggml_backend_sched_get_backend", _c.POINTER(ggml_backend), _c.POINTER(ggml_backend_sched), _c.c_int32)
ggml_backend_sched_get_n_splits = _Function("ggml_backend_sched_get_n_splits", _c.c_int32, _c.POINTER(ggml_backend_sched))
ggml_backend_sched_get_n_copies = _Function("ggml_backend_sched_get_n_copies", _c.c_int32, _c.POINTER(ggml_backend_sched))
ggml_backend_sched_get_buffer_type = _Function("ggml_backend_sched_get_buffer_type", _c.POINTER(ggml_backend_buffer_type), _c.POINTER(ggml_backend_sched), _c.POINTER(ggml_backend))
ggml_backend_sched_get_buffer_size = _Function("ggml_backend_sched_get_buffer_size", _c.c_size_t, _c.POINTER(ggml_backend_sched), _c.POINTER(ggml_backend))
ggml_backend_sched_set_tensor_backend = _Function("ggml_backend_sched_set_tensor_backend", None, _c.POINTER(ggml_backend_sched), _c.POINTER(ggml_tensor), _c.POINTER(ggml_backend))
ggml_backend_sched_get_tensor_backend = _Function("ggml_backend_sched_get_tensor_backend", _c.POINTER(ggml_backend), _c.POINTER(ggml_backend_sched), _c.POINTER(ggml_tensor))
ggml_backend_sched_split_graph = _Function("ggml_backend_sched_split_graph", None, _c.POINTER(ggml_backend_sched), _c.POINTER(ggml_cgraph))
ggml_backend_sched_alloc_graph = _Function("ggml_backend_sched_alloc_graph", _c.c_bool, _c.POINTER(ggml_backend_sched), _c.POINTER(ggml_cgraph))
ggml_backend_sched_graph_compute = _Function("ggml_backend_sched_graph_compute", _c.c_int, _c.POINTER(ggml_backend_sched), _c.POINTER(ggml_cgraph))
ggml_backend_sched_graph_compute_async = _Function("ggml_backend_sched_graph_compute_async", _c.c_int, _c.POINTER(ggml_backend_sched), _c.POINTER(ggml_cgraph))
ggml_backend_sched_synchronize = _Function("ggml_backend_sched_synchronize", None, _c.POINTER(ggml_backend_sched))
ggml_backend_sched_reset = _Function("ggml_backend_sched_reset", None, _c.POINTER(ggml_backend_sched))
ggml_backend_sched_set_eval_callback = _Function("ggml_backend_sched_set_eval_callback", None, _c.POINTER(ggml_backend_sched), ggml_backend_sched_eval_callback, _c.c_void_p)
ggml_backend_sched_set_copy_callback = _Function("ggml_backend_sched_set_copy_callback", None, _c.POINTER(ggml_backend_sched), ggml_backend_sched_copy_callback, _c.c_void_p)
ggml_backend_sched_set_realloc_callback = _Function("ggml_backend_sched_set_realloc_callback", None, _c.POINTER(ggml_backend_sched), ggml_backend_sched_realloc_callback, _c.c_void_p)
ggml_backend_meta_split_axis_name = _Function("ggml_backend_meta_split_axis_name", _c.c_char_p, _c.c_int)
ggml_backend_meta_device = _Function("ggml_backend_meta_device", _c.POINTER(ggml_backend_device), _c.POINTER(_c.POINTER(ggml_backend_device)), _c.c_size_t, ggml_backend_meta_get_split_state_t, _c.c_void_p)
ggml_backend_graph_copy = _Function("ggml_backend_graph_copy", struct_ggml_backend_graph_copy, _c.POINTER(ggml_backend), _c.POINTER(ggml_cgraph))
ggml_backend_graph_copy_free = _Function("ggml_backend_graph_copy_free", None, struct_ggml_backend_graph_copy)
ggml_backend_compare_graph_backend = _Function("ggml_backend_compare_graph_backend", _c.c_bool, _c.POINTER(ggml_backend), _c.POINTER(ggml_backend), _c.POINTER(ggml_cgraph), ggml_backend_eval_callback, _c.c_void_p, _c.POINTER(_c.POINTER(ggml_tensor)), _c.c_size_t)
ggml_backend_tensor_alloc = _Function("ggml_backend_tensor_alloc", _c.c_int, _c.POINTER(ggml_backend_buffer), _c.POINTER(ggml_tensor), _c.c_void_p)
ggml_backend_view_init = _Function("ggml_backend_view_init", _c.c_int, _c.POINTER(ggml_tensor))
ggml_backend_cpu_buffer_from_ptr = _Function("ggml_backend_cpu_buffer_from_ptr", _c.POINTER(ggml_backend_buffer), _c.c_void_p, _c.c_size_t)
ggml_backend_cpu_buffer_type = _Function("ggml_backend_cpu_buffer_type", _c.POINTER(ggml_backend_buffer_type))
ggml_numa_init = _Function("ggml_numa_init", None, _c.c_int)
ggml_is_numa = _Function("ggml_is_numa", _c.c_bool)
ggml_new_i32 = _Function("ggml_new_i32", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.c_int32)
ggml_new_f32 = _Function("ggml_new_f32", _c.POINTER(ggml_tensor), _c.POINTER(ggml_context), _c.c_float)
ggml_set_i32 = _Function("ggml_set_i32", _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int32)
ggml_set_f32 = _Function("ggml_set_f32", _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_float)
ggml_get_i32_1d = _Function("ggml_get_i32_1d", _c.c_int32, _c.POINTER(ggml_tensor), _c.c_int32)
ggml_set_i32_1d = _Function("ggml_set_i32_1d", None, _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32)
ggml_get_i32_nd = _Function("ggml_get_i32_nd", _c.c_int32, _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_set_i32_nd = _Function("ggml_set_i32_nd", None, _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_get_f32_1d = _Function("ggml_get_f32_1d", _c.c_float, _c.POINTER(ggml_tensor), _c.c_int32)
ggml_set_f32_1d = _Function("ggml_set_f32_1d", None, _c.POINTER(ggml_tensor), _c.c_int32, _c.c_float)
ggml_get_f32_nd = _Function("ggml_get_f32_nd", _c.c_float, _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
ggml_set_f32_nd = _Function("ggml_set_f32_nd", None, _c.POINTER(ggml_tensor), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32, _c.c_float)
ggml_threadpool_new = _Function("ggml_threadpool_new", _c.POINTER(ggml_threadpool), _c.POINTER(ggml_threadpool_params))
ggml_threadpool_free = _Function("ggml_threadpool_free", None, _c.POINTER(ggml_threadpool))
ggml_threadpool_pause = _Function("ggml_threadpool_pause", None, _c.POINTER(ggml_threadpool))
ggml_threadpool_resume = _Function("ggml_threadpool_resume", None, _c.POINTER(ggml_threadpool))
ggml_graph_plan = _Function("ggml_graph_plan", ggml_cplan, _c.POINTER(ggml_cgraph), _c.c_int32, _c.POINTER(ggml_threadpool))
ggml_graph_compute = _Function("ggml_graph_compute", _c.c_int, _c.POINTER(ggml_cgraph), _c.POINTER(ggml_cplan))
ggml_graph_compute_with_ctx = _Function("ggml_graph_compute_with_ctx", _c.c_int, _c.POINTER(ggml_context), _c.POINTER(ggml_cgraph), _c.c_int32)
ggml_cpu_has_sse3 = _Function("ggml_cpu_has_sse3", _c.c_int32)
ggml_cpu_has_ssse3 = _Function("ggml_cpu_has_ssse3", _c.c_int32)
ggml_cpu_has_avx = _Function("ggml_cpu_has_avx", _c.c_int32)
ggml_cpu_has_avx_vnni = _Function("ggml_cpu_has_avx_vnni", _c.c_int32)
ggml_cpu_has_avx2 = _Function("ggml_cpu_has_avx2", _c.c_int32)
ggml_cpu_has_bmi2 = _Function("ggml_cpu_has_bmi2", _c.c_int32)
ggml_cpu_has_f16c = _Function("ggml_cpu_has_f16c", _c.c_int32)
ggml_cpu_has_fma = _Function("ggml_cpu_has_fma", _c.c_int32)
ggml_cpu_has_avx512 = _Function("ggml_cpu_has_avx512", _c.c_int32)
ggml_cpu_has_avx512_vbmi = _Function("ggml_cpu_has_avx512_vbmi", _c.c_int32)
ggml_cpu_has_avx512_vnni = _Function("ggml_cpu_has_avx512_vnni", _c.c_int32)
ggml_cpu_has_avx512_bf16 = _Function("ggml_cpu_has_avx512_bf16", _c.c_int32)
ggml_cpu_has_amx_int8 = _Function("ggml_cpu_has_amx_int8", _c.c_int32)
ggml_cpu_has_neon = _Function("ggml_cpu_has_neon", _c.c_int32)
ggml_cpu_has_arm_fma = _Function("ggml_cpu_has_arm_fma", _c.c_int32)
ggml_cpu_has_fp16_va = _Function("ggml_cpu_has_fp16_va", _c.c_int32)
ggml_cpu_has_dotprod = _Function("ggml_cpu_has_dotprod", _c.c_int32)
ggml_cpu_has_matmul_int8 = _Function("ggml_cpu_has_matmul_int8", _c.c_int32)
ggml_cpu_has_sve = _Function("ggml_cpu_has_sve", _c.c_int32)
ggml_cpu_get_sve_cnt = _Function("ggml_cpu_get_sve_cnt", _c.c_int32)
ggml_cpu_has_sme = _Function("ggml_cpu_has_sme", _c.c_int32)
ggml_cpu_has_sme2 = _Function("ggml_cpu_has_sme2", _c.c_int32)
ggml_cpu_has_riscv_v = _Function("ggml_cpu_has_riscv_v", _c.c_int32)
ggml_cpu_get_rvv_vlen = _Function("ggml_cpu_get_rvv_vlen", _c.c_int32)
ggml_cpu_has_vsx = _Function("ggml_cpu_has_vsx", _c.c_int32)
ggml_cpu_has_vxe = _Function("ggml_cpu_has_vxe", _c.c_int32)
ggml_cpu_has_wasm_simd = _Function("ggml_cpu_has_wasm_simd", _c.c_int32)
ggml_cpu_has_llamafile = _Function("ggml_cpu_has_llamafile", _c.c_int32)
ggml_get_type_traits_cpu = _Function("ggml_get_type_traits_cpu", _c.POINTER(ggml_type_traits_cpu), _c.c_int)
ggml_cpu_init = _Function("ggml_cpu_init", None)
ggml_backend_cpu_init = _Function("ggml_backend_cpu_init", _c.POINTER(ggml_backend))
ggml_backend_is_cpu = _Function("ggml_backend_is_cpu", _c.c_bool, _c.POINTER(ggml_backend))
ggml_backend_cpu_set_n_threads = _Function("ggml_backend_cpu_set_n_threads", None, _c.POINTER(ggml_backend), _c.c_int32)
ggml_backend_cpu_set_threadpool = _Function("ggml_backend_cpu_set_threadpool", None, _c.POINTER(ggml_backend), _c.POINTER(ggml_threadpool))
ggml_backend_cpu_set_abort_callback = _Function("ggml_backend_cpu_set_abort_callback", None, _c.POINTER(ggml_backend), ggml_abort_callback, _c.c_void_p)
ggml_backend_cpu_set_use_ref = _Function("ggml_backend_cpu_set_use_ref", None, _c.POINTER(ggml_backend), _c.c_bool)
ggml_backend_cpu_reg = _Function("ggml_backend_cpu_reg", _c.POINTER(ggml_backend_reg))
ggml_cpu_fp32_to_fp32 = _Function("ggml_cpu_fp32_to_fp32", None, _c.POINTER(_c.c_float), _c.POINTER(_c.c_float), _c.c_int64)
ggml_cpu_fp32_to_i32 = _Function("ggml_cpu_fp32_to_i32", None, _c.POINTER(_c.c_float), _c.POINTER(_c.c_int32), _c.c_int64)
ggml_cpu_fp32_to_fp16 = _Function("ggml_cpu_fp32_to_fp16", None, _c.POINTER(_c.c_float), _c.POINTER(_c.c_uint16), _c.c_int64)
ggml_cpu_fp16_to_fp32 = _Function("ggml_cpu_fp16_to_fp32", None, _c.POINTER(_c.c_uint16), _c.POINTER(_c.c_float), _c.c_int64)
ggml_cpu_fp32_to_bf16 = _Function("ggml_cpu_fp32_to_bf16", None, _c.POINTER(_c.c_float), _c.POINTER(ggml_bf16_t), _c.c_int64)
ggml_cpu_bf16_to_fp32 = _Function("ggml_cpu_bf16_to_fp32", None, _c.POINTER(ggml_bf16_t), _c.POINTER(_c.c_float), _c.c_int64)
ggml_opt_dataset_init = _Function("ggml_opt_dataset_init", _c.POINTER(ggml_opt_dataset), _c.c_int, _c.c_int, _c.c_int64, _c.c_int64, _c.c_int64, _c.c_int64)
ggml_opt_dataset_free = _Function("ggml_opt_dataset_free", None, _c.POINTER(ggml_opt_dataset))
ggml_opt_dataset_ndata = _Function("ggml_opt_dataset_ndata", _c.c_int64, _c.POINTER(ggml_opt_dataset))
ggml_opt_dataset_data = _Function("ggml_opt_dataset_data", _c.POINTER(ggml_tensor), _c.POINTER(ggml_opt_dataset))
ggml_opt_dataset_labels = _Function("ggml_opt_dataset_labels", _c.POINTER(ggml_tensor), _c.POINTER(ggml_opt_dataset))
ggml_opt_dataset_shuffle = _Function("ggml_opt_dataset_shuffle", None, _c.POINTER(ggml_opt_context), _c.POINTER(ggml_opt_dataset), _c.c_int64)
ggml_opt_dataset_get_batch = _Function("ggml_opt_dataset_get_batch", None, _c.POINTER(ggml_opt_dataset), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.c_int64)
ggml_opt_dataset_get_batch_host = _Function("ggml_opt_dataset_get_batch_host", None, _c.POINTER(ggml_opt_dataset), _c.c_void_p, _c.c_size_t, _c.c_void_p, _c.c_int64)
ggml_opt_get_default_optimizer_params = _Function("ggml_opt_get_default_optimizer_params", ggml_opt_optimizer_params, _c.c_void_p)
ggml_opt_get_constant_optimizer_params = _Function("ggml_opt_get_constant_optimizer_params", ggml_opt_optimizer_params, _c.c_void_p)
ggml_opt_default_params = _Function("ggml_opt_default_params", ggml_opt_params, _c.POINTER(ggml_backend_sched), _c.c_int)
ggml_opt_init = _Function("ggml_opt_init", _c.POINTER(ggml_opt_context), ggml_opt_params)
ggml_opt_free = _Function("ggml_opt_free", None, _c.POINTER(ggml_opt_context))
ggml_opt_reset = _Function("ggml_opt_reset", None, _c.POINTER(ggml_opt_context), _c.c_bool)
ggml_opt_static_graphs = _Function("ggml_opt_static_graphs", _c.c_bool, _c.POINTER(ggml_opt_context))
ggml_opt_inputs = _Function("ggml_opt_inputs", _c.POINTER(ggml_tensor), _c.POINTER(ggml_opt_context))
ggml_opt_outputs = _Function("ggml_opt_outputs", _c.POINTER(ggml_tensor), _c.POINTER(ggml_opt_context))
ggml_opt_labels = _Function("ggml_opt_labels", _c.POINTER(ggml_tensor), _c.POINTER(ggml_opt_context))
ggml_opt_loss = _Function("ggml_opt_loss", _c.POINTER(ggml_tensor), _c.POINTER(ggml_opt_context))
ggml_opt_pred = _Function("ggml_opt_pred", _c.POINTER(ggml_tensor), _c.POINTER(ggml_opt_context))
ggml_opt_ncorrect = _Function("ggml_opt_ncorrect", _c.POINTER(ggml_tensor), _c.POINTER(ggml_opt_context))
ggml_opt_grad_acc = _Function("ggml_opt_grad_acc", _c.POINTER(ggml_tensor), _c.POINTER(ggml_opt_context), _c.POINTER(ggml_tensor))
ggml_opt_context_optimizer_type = _Function("ggml_opt_context_optimizer_type", _c.c_int, _c.POINTER(ggml_opt_context))
ggml_opt_optimizer_name = _Function("ggml_opt_optimizer_name", _c.c_char_p, _c.c_int)
ggml_opt_result_init = _Function("ggml_opt_result_init", _c.POINTER(ggml_opt_result))
ggml_opt_result_free = _Function("ggml_opt_result_free", None, _c.POINTER(ggml_opt_result))
ggml_opt_result_reset = _Function("ggml_opt_result_reset", None, _c.POINTER(ggml_opt_result))
ggml_opt_result_ndata = _Function("ggml_opt_result_ndata", None, _c.POINTER(ggml_opt_result), _c.POINTER(_c.c_int64))
ggml_opt_result_loss = _Function("ggml_opt_result_loss", None, _c.POINTER(ggml_opt_result), _c.POINTER(_c.c_double), _c.POINTER(_c.c_double))
ggml_opt_result_pred = _Function("ggml_opt_result_pred", None, _c.POINTER(ggml_opt_result), _c.POINTER(_c.c_int32))
ggml_opt_result_accuracy = _Function("ggml_opt_result_accuracy", None, _c.POINTER(ggml_opt_result), _c.POINTER(_c.c_double), _c.POINTER(_c.c_double))
ggml_opt_prepare_alloc = _Function("ggml_opt_prepare_alloc", None, _c.POINTER(ggml_opt_context), _c.POINTER(ggml_context), _c.POINTER(ggml_cgraph), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor))
ggml_opt_alloc = _Function("ggml_opt_alloc", None, _c.POINTER(ggml_opt_context), _c.c_bool)
ggml_opt_eval = _Function("ggml_opt_eval", None, _c.POINTER(ggml_opt_context), _c.POINTER(ggml_opt_result))
ggml_opt_epoch = _Function("ggml_opt_epoch", None, _c.POINTER(ggml_opt_context), _c.POINTER(ggml_opt_dataset), _c.POINTER(ggml_opt_result), _c.POINTER(ggml_opt_result), _c.c_int64, ggml_opt_epoch_callback, ggml_opt_epoch_callback)
ggml_opt_epoch_callback_progress_bar = _Function("ggml_opt_epoch_callback_progress_bar", None, _c.c_bool, _c.POINTER(ggml_opt_context), _c.POINTER(ggml_opt_dataset), _c.POINTER(ggml_opt_result), _c.c_int64, _c.c_int64, _c.c_int64)
ggml_opt_fit = _Function("ggml_opt_fit", None, _c.POINTER(ggml_backend_sched), _c.POINTER(ggml_context), _c.POINTER(ggml_tensor), _c.POINTER(ggml_tensor), _c.POINTER(ggml_opt_dataset), _c.c_int, _c.c_int, ggml_opt_get_optimizer_params, _c.c_int64, _c.c_int64, _c.c_float, _c.c_bool)
gguf_init_empty = _Function("gguf_init_empty", _c.POINTER(gguf_context))
gguf_init_from_file_ptr = _Function("gguf_init_from_file_ptr", _c.POINTER(gguf_context), _c.c_void_p, gguf_init_params)
gguf_init_from_file = _Function("gguf_init_from_file", _c.POINTER(gguf_context), _c.c_char_p, gguf_init_params)
gguf_init_from_buffer = _Function("gguf_init_from_buffer", _c.POINTER(gguf_context), _c.c_void_p, _c.c_size_t, gguf_init_params)
gguf_init_from_callback = _Function("gguf_init_from_callback", _c.POINTER(gguf_context), gguf_reader_callback_t, _c.c_void_p, _c.c_size_t, _c.c_uint64, gguf_init_params)
gguf_free = _Function("gguf_free", None, _c.POINTER(gguf_context))
gguf_type_name = _Function("gguf_type_name", _c.c_char_p, _c.c_int)
gguf_get_version = _Function("gguf_get_version", _c.c_uint32, _c.POINTER(gguf_context))
gguf_get_alignment = _Function("gguf_get_alignment", _c.c_size_t, _c.POINTER(gguf_context))
gguf_get_data_offset = _Function("gguf_get_data_offset", _c.c_size_t, _c.POINTER(gguf_context))
gguf_get_n_kv = _Function("gguf_get_n_kv", _c.c_int64, _c.POINTER(gguf_context))
gguf_find_key = _Function("gguf_find_key", _c.c_int64, _c.POINTER(gguf_context), _c.c_char_p)
gguf_get_key = _Function("gguf_get_key", _c.c_char_p, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_kv_type = _Function("gguf_get_kv_type", _c.c_int, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_arr_type = _Function("gguf_get_arr_type", _c.c_int, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_val_u8 = _Function("gguf_get_val_u8", _c.c_uint8, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_val_i8 = _Function("gguf_get_val_i8", _c.c_int8, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_val_u16 = _Function("gguf_get_val_u16", _c.c_uint16, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_val_i16 = _Function("gguf_get_val_i16", _c.c_int16, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_val_u32 = _Function("gguf_get_val_u32", _c.c_uint32, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_val_i32 = _Function("gguf_get_val_i32", _c.c_int32, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_val_f32 = _Function("gguf_get_val_f32", _c.c_float, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_val_u64 = _Function("gguf_get_val_u64", _c.c_uint64, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_val_i64 = _Function("gguf_get_val_i64", _c.c_int64, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_val_f64 = _Function("gguf_get_val_f64", _c.c_double, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_val_bool = _Function("gguf_get_val_bool", _c.c_bool, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_val_str = _Function("gguf_get_val_str", _c.c_char_p, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_val_data = _Function("gguf_get_val_data", _c.c_void_p, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_arr_n = _Function("gguf_get_arr_n", _c.c_size_t, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_arr_data = _Function("gguf_get_arr_data", _c.c_void_p, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_arr_str = _Function("gguf_get_arr_str", _c.c_char_p, _c.POINTER(gguf_context), _c.c_int64, _c.c_size_t)
gguf_get_n_tensors = _Function("gguf_get_n_tensors", _c.c_int64, _c.POINTER(gguf_context))
gguf_find_tensor = _Function("gguf_find_tensor", _c.c_int64, _c.POINTER(gguf_context), _c.c_char_p)
gguf_get_tensor_offset = _Function("gguf_get_tensor_offset", _c.c_size_t, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_tensor_name = _Function("gguf_get_tensor_name", _c.c_char_p, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_tensor_ne = _Function("gguf_get_tensor_ne", _c.POINTER(_c.c_int64), _c.POINTER(gguf_context), _c.c_int64)
gguf_get_tensor_type = _Function("gguf_get_tensor_type", _c.c_int, _c.POINTER(gguf_context), _c.c_int64)
gguf_get_tensor_size = _Function("gguf_get_tensor_size", _c.c_size_t, _c.POINTER(gguf_context), _c.c_int64)
gguf_remove_key = _Function("gguf_remove_key", _c.c_int64, _c.POINTER(gguf_context), _c.c_char_p)
gguf_set_val_u8 = _Function("gguf_set_val_u8", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_uint8)
gguf_set_val_i8 = _Function("gguf_set_val_i8", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_int8)
gguf_set_val_u16 = _Function("gguf_set_val_u16", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_uint16)
gguf_set_val_i16 = _Function("gguf_set_val_i16", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_int16)
gguf_set_val_u32 = _Function("gguf_set_val_u32", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_uint32)
gguf_set_val_i32 = _Function("gguf_set_val_i32", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_int32)
gguf_set_val_f32 = _Function("gguf_set_val_f32", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_float)
gguf_set_val_u64 = _Function("gguf_set_val_u64", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_uint64)
gguf_set_val_i64 = _Function("gguf_set_val_i64", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_int64)
gguf_set_val_f64 = _Function("gguf_set_val_f64", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_double)
gguf_set_val_bool = _Function("gguf_set_val_bool", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_bool)
gguf_set_val_str = _Function("gguf_set_val_str", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_char_p)
gguf_set_arr_data = _Function("gguf_set_arr_data", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_int, _c.c_void_p, _c.c_size_t)
gguf_set_arr_str = _Function("gguf_set_arr_str", None, _c.POINTER(gguf_context), _c.c_char_p, _c.POINTER(_c.c_char_p), _c.c_size_t)
gguf_set_kv = _Function("gguf_set_kv", None, _c.POINTER(gguf_context), _c.POINTER(gguf_context))
gguf_add_tensor = _Function("gguf_add_tensor", None, _c.POINTER(gguf_context), _c.POINTER(ggml_tensor))
gguf_set_tensor_type = _Function("gguf_set_tensor_type", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_int)
gguf_set_tensor_data = _Function("gguf_set_tensor_data", None, _c.POINTER(gguf_context), _c.c_char_p, _c.c_void_p)
gguf_write_to_file_ptr = _Function("gguf_write_to_file_ptr", _c.c_bool, _c.POINTER(gguf_context), _c.c_void_p, _c.c_bool)
gguf_write_to_file = _Function("gguf_write_to_file", _c.c_bool, _c.POINTER(gguf_context), _c.c_char_p, _c.c_bool)
gguf_get_meta_size = _Function("gguf_get_meta_size", _c.c_size_t, _c.POINTER(gguf_context))
gguf_get_meta_data = _Function("gguf_get_meta_data", None, _c.POINTER(gguf_context), _c.c_void_p)
llama_ftype_name = _Function("llama_ftype_name", _c.c_char_p, _c.c_int)
llama_flash_attn_type_name = _Function("llama_flash_attn_type_name", _c.c_char_p, _c.c_int)
llama_load_mode_name = _Function("llama_load_mode_name", _c.c_char_p, _c.c_int)
llama_load_mode_from_str = _Function("llama_load_mode_from_str", _c.c_int, _c.c_char_p)
llama_version = _Function("llama_version", _c.c_char_p)
llama_model_default_params = _Function("llama_model_default_params", llama_model_params)
llama_context_default_params = _Function("llama_context_default_params", llama_context_params)
llama_sampler_chain_default_params = _Function("llama_sampler_chain_default_params", llama_sampler_chain_params)
llama_model_quantize_default_params = _Function("llama_model_quantize_default_params", llama_model_quantize_params)
llama_backend_init = _Function("llama_backend_init", None)
llama_backend_free = _Function("llama_backend_free", None)
llama_numa_init = _Function("llama_numa_init", None, _c.c_int)
llama_attach_threadpool = _Function("llama_attach_threadpool", None, _c.POINTER(llama_context), _c.POINTER(ggml_threadpool), _c.POINTER(ggml_threadpool))
llama_detach_threadpool = _Function("llama_detach_threadpool", None, _c.POINTER(llama_context))
llama_model_init_from_user = _Function("llama_model_init_from_user", _c.POINTER(llama_model), _c.POINTER(gguf_context), llama_model_set_tensor_data_t, _c.c_void_p, llama_model_params)
llama_model_load_from_file = _Function("llama_model_load_from_file", _c.POINTER(llama_model), _c.c_char_p, llama_model_params)
llama_model_load_from_file_ptr = _Function("llama_model_load_from_file_ptr", _c.POINTER(llama_model), _c.c_void_p, llama_model_params)
llama_model_load_from_splits = _Function("llama_model_load_from_splits", _c.POINTER(llama_model), _c.POINTER(_c.c_char_p), _c.c_size_t, llama_model_params)
llama_model_save_to_file = _Function("llama_model_save_to_file", None, _c.POINTER(llama_model), _c.c_char_p)
llama_model_free = _Function("llama_model_free", None, _c.POINTER(llama_model))
llama_init_from_model = _Function("llama_init_from_model", _c.POINTER(llama_context), _c.POINTER(llama_model), llama_context_params)
llama_free = _Function("llama_free", None, _c.POINTER(llama_context))
llama_time_us = _Function("llama_time_us", _c.c_int64)
llama_max_devices = _Function("llama_max_devices", _c.c_size_t)
llama_max_parallel_sequences = _Function("llama_max_parallel_sequences", _c.c_size_t)
llama_max_tensor_buft_overrides = _Function("llama_max_tensor_buft_overrides", _c.c_size_t)
llama_supports_mmap = _Function("llama_supports_mmap", _c.c_bool)
llama_supports_mlock = _Function("llama_supports_mlock", _c.c_bool)
llama_supports_gpu_offload = _Function("llama_supports_gpu_offload", _c.c_bool)
llama_supports_rpc = _Function("llama_supports_rpc", _c.c_bool)
llama_n_ctx = _Function("llama_n_ctx", _c.c_uint32, _c.POINTER(llama_context))
llama_n_ctx_seq = _Function("llama_n_ctx_seq", _c.c_uint32, _c.POINTER(llama_context))
llama_n_batch = _Function("llama_n_batch", _c.c_uint32, _c.POINTER(llama_context))
llama_n_ubatch = _Function("llama_n_ubatch", _c.c_uint32, _c.POINTER(llama_context))
llama_n_seq_max = _Function("llama_n_seq_max", _c.c_uint32, _c.POINTER(llama_context))
llama_n_rs_seq = _Function("llama_n_rs_seq", _c.c_uint32, _c.POINTER(llama_context))
llama_get_model = _Function("llama_get_model", _c.POINTER(llama_model), _c.POINTER(llama_context))
llama_get_memory = _Function("llama_get_memory", _c.POINTER(llama_memory_i), _c.POINTER(llama_context))
llama_pooling_type = _Function("llama_pooling_type", _c.c_int, _c.POINTER(llama_context))
llama_model_get_vocab = _Function("llama_model_get_vocab", _c.POINTER(llama_vocab), _c.POINTER(llama_model))
llama_model_rope_type = _Function("llama_model_rope_type", _c.c_int, _c.POINTER(llama_model))
llama_model_n_ctx_train = _Function("llama_model_n_ctx_train", _c.c_int32, _c.POINTER(llama_model))
llama_model_n_embd = _Function("llama_model_n_embd", _c.c_int32, _c.POINTER(llama_model))
llama_model_n_embd_inp = _Function("llama_model_n_embd_inp", _c.c_int32, _c.POINTER(llama_model))
llama_model_n_embd_out = _Function("llama_model_n_embd_out", _c.c_int32, _c.POINTER(llama_model))
llama_model_n_layer = _Function("llama_model_n_layer", _c.c_int32, _c.POINTER(llama_model))
llama_model_n_layer_nextn = _Function("llama_model_n_layer_nextn", _c.c_int32, _c.POINTER(llama_model))
llama_model_n_head = _Function("llama_model_n_head", _c.c_int32, _c.POINTER(llama_model))
llama_model_n_head_kv = _Function("llama_model_n_head_kv", _c.c_int32, _c.POINTER(llama_model))
llama_model_n_swa = _Function("llama_model_n_swa", _c.c_int32, _c.POINTER(llama_model))
llama_model_rope_freq_scale_train = _Function("llama_model_rope_freq_scale_train", _c.c_float, _c.POINTER(llama_model))
llama_model_n_cls_out = _Function("llama_model_n_cls_out", _c.c_uint32, _c.POINTER(llama_model))
llama_model_cls_label = _Function("llama_model_cls_label", _c.c_char_p, _c.POINTER(llama_model), _c.c_uint32)
llama_vocab_type = _Function("llama_vocab_type", _c.c_int, _c.POINTER(llama_vocab))
llama_vocab_n_tokens = _Function("llama_vocab_n_tokens", _c.c_int32, _c.POINTER(llama_vocab))
llama_model_meta_val_str = _Function("llama_model_meta_val_str", _c.c_int32, _c.POINTER(llama_model), _c.c_char_p, _c.POINTER(_c.c_char), _c.c_size_t)
llama_model_meta_count = _Function("llama_model_meta_count", _c.c_int32, _c.POINTER(llama_model))
llama_model_meta_key_str = _Function("llama_model_meta_key_str", _c.c_char_p, _c.c_int)
llama_model_meta_key_by_index = _Function("llama_model_meta_key_by_index", _c.c_int32, _c.POINTER(llama_model), _c.c_int32, _c.POINTER(_c.c_char), _c.c_size_t)
llama_model_meta_val_str_by_index = _Function("llama_model_meta_val_str_by_index", _c.c_int32, _c.POINTER(llama_model), _c.c_int32, _c.POINTER(_c.c_char), _c.c_size_t)
llama_model_meta_arr_n = _Function("llama_model_meta_arr_n", _c.c_int32, _c.POINTER(llama_model), _c.c_char_p)
llama_model_meta_arr_str = _Function("llama_model_meta_arr_str", _c.c_char_p, _c.POINTER(llama_model), _c.c_char_p, _c.c_int32)
llama_model_desc = _Function("llama_model_desc", _c.c_int32, _c.POINTER(llama_model), _c.POINTER(_c.c_char), _c.c_size_t)
llama_model_ftype = _Function("llama_model_ftype", _c.c_int, _c.POINTER(llama_model))
llama_model_size = _Function("llama_model_size", _c.c_uint64, _c.POINTER(llama_model))
llama_model_chat_template = _Function("llama_model_chat_template", _c.c_char_p, _c.POINTER(llama_model), _c.c_char_p)
llama_model_n_params = _Function("llama_model_n_params", _c.c_uint64, _c.POINTER(llama_model))
llama_model_has_encoder = _Function("llama_model_has_encoder", _c.c_bool, _c.POINTER(llama_model))
llama_model_has_decoder = _Function("llama_model_has_decoder", _c.c_bool, _c.POINTER(llama_model))
llama_model_decoder_start_token = _Function("llama_model_decoder_start_token", _c.c_int32, _c.POINTER(llama_model))
llama_model_is_recurrent = _Function("llama_model_is_recurrent", _c.c_bool, _c.POINTER(llama_model))
llama_model_is_hybrid = _Function("llama_model_is_hybrid", _c.c_bool, _c.POINTER(llama_model))
llama_model_is_diffusion = _Function("llama_model_is_diffusion", _c.c_bool, _c.POINTER(llama_model))
llama_model_quantize = _Function("llama_model_quantize", _c.c_uint32, _c.c_char_p, _c.c_char_p, _c.POINTER(llama_model_quantize_params))
llama_model_dflash_variant = _Function("llama_model_dflash_variant", _c.c_int, _c.POINTER(llama_model))
llama_model_dflash_selector_top_k = _Function("llama_model_dflash_selector_top_k", _c.c_int32, _c.POINTER(llama_model))
llama_model_target_layer_ids = _Function("llama_model_target_layer_ids", _c.POINTER(_c.c_int32), _c.POINTER(llama_model))
llama_model_target_layer_ids_n = _Function("llama_model_target_layer_ids_n", _c.c_uint32, _c.POINTER(llama_model))
llama_adapter_lora_init = _Function("llama_adapter_lora_init", _c.POINTER(llama_adapter_lora), _c.POINTER(llama_model), _c.c_char_p)
llama_adapter_lora_init_from_file_ptr = _Function("llama_adapter_lora_init_from_file_ptr", _c.POINTER(llama_adapter_lora), _c.POINTER(llama_model), _c.c_void_p)
llama_adapter_meta_val_str = _Function("llama_adapter_meta_val_str", _c.c_int32, _c.POINTER(llama_adapter_lora), _c.c_char_p, _c.POINTER(_c.c_char), _c.c_size_t)
llama_adapter_meta_count = _Function("llama_adapter_meta_count", _c.c_int32, _c.POINTER(llama_adapter_lora))
llama_adapter_meta_key_by_index = _Function("llama_adapter_meta_key_by_index", _c.c_int32, _c.POINTER(llama_adapter_lora), _c.c_int32, _c.POINTER(_c.c_char), _c.c_size_t)
llama_adapter_meta_val_str_by_index = _Function("llama_adapter_meta_val_str_by_index", _c.c_int32, _c.POINTER(llama_adapter_lora), _c.c_int32, _c.POINTER(_c.c_char), _c.c_size_t)
llama_adapter_lora_free = _Function("llama_adapter_lora_free", None, _c.POINTER(llama_adapter_lora))
llama_adapter_get_alora_n_invocation_tokens = _Function("llama_adapter_get_alora_n_invocation_tokens", _c.c_uint64, _c.POINTER(llama_adapter_lora))
llama_adapter_get_alora_invocation_tokens = _Function("llama_adapter_get_alora_invocation_tokens", _c.POINTER(_c.c_int32), _c.POINTER(llama_adapter_lora))
llama_set_adapters_lora = _Function("llama_set_adapters_lora", _c.c_int32, _c.POINTER(llama_context), _c.POINTER(_c.POINTER(llama_adapter_lora)), _c.c_size_t, _c.POINTER(_c.c_float))
llama_set_adapter_cvec = _Function("llama_set_adapter_cvec", _c.c_int32, _c.POINTER(llama_context), _c.POINTER(_c.c_float), _c.c_size_t, _c.c_int32, _c.c_int32, _c.c_int32)
llama_memory_clear = _Function("llama_memory_clear", None, _c.POINTER(llama_memory_i), _c.c_bool)
llama_memory_seq_rm = _Function("llama_memory_seq_rm", _c.c_bool, _c.POINTER(llama_memory_i), _c.c_int32, _c.c_int32, _c.c_int32)
llama_memory_seq_cp = _Function("llama_memory_seq_cp", None, _c.POINTER(llama_memory_i), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
llama_memory_seq_keep = _Function("llama_memory_seq_keep", None, _c.POINTER(llama_memory_i), _c.c_int32)
llama_memory_seq_add = _Function("llama_memory_seq_add", None, _c.POINTER(llama_memory_i), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
llama_memory_seq_div = _Function("llama_memory_seq_div", None, _c.POINTER(llama_memory_i), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_int32)
llama_memory_seq_pos_min = _Function("llama_memory_seq_pos_min", _c.c_int32, _c.POINTER(llama_memory_i), _c.c_int32)
llama_memory_seq_pos_max = _Function("llama_memory_seq_pos_max", _c.c_int32, _c.POINTER(llama_memory_i), _c.c_int32)
llama_memory_can_shift = _Function("llama_memory_can_shift", _c.c_bool, _c.POINTER(llama_memory_i))
llama_state_get_size = _Function("llama_state_get_size", _c.c_size_t, _c.POINTER(llama_context))
llama_state_get_data = _Function("llama_state_get_data", _c.c_size_t, _c.POINTER(llama_context), _c.POINTER(_c.c_uint8), _c.c_size_t)
llama_state_set_data = _Function("llama_state_set_data", _c.c_size_t, _c.POINTER(llama_context), _c.POINTER(_c.c_uint8), _c.c_size_t)
llama_state_load_file = _Function("llama_state_load_file", _c.c_bool, _c.POINTER(llama_context), _c.c_char_p, _c.POINTER(_c.c_int32), _c.c_size_t, _c.POINTER(_c.c_size_t))
llama_state_save_file = _Function("llama_state_save_file", _c.c_bool, _c.POINTER(llama_context), _c.c_char_p, _c.POINTER(_c.c_int32), _c.c_size_t)
llama_state_seq_get_size = _Function("llama_state_seq_get_size", _c.c_size_t, _c.POINTER(llama_context), _c.c_int32)
llama_state_seq_get_data = _Function("llama_state_seq_get_data", _c.c_size_t, _c.POINTER(llama_context), _c.POINTER(_c.c_uint8), _c.c_size_t, _c.c_int32)
llama_state_seq_set_data = _Function("llama_state_seq_set_data", _c.c_size_t, _c.POINTER(llama_context), _c.POINTER(_c.c_uint8), _c.c_size_t, _c.c_int32)
llama_state_seq_save_file = _Function("llama_state_seq_save_file", _c.c_size_t, _c.POINTER(llama_context), _c.c_char_p, _c.c_int32, _c.POINTER(_c.c_int32), _c.c_size_t)
llama_state_seq_load_file = _Function("llama_state_seq_load_file", _c.c_size_t, _c.POINTER(llama_context), _c.c_char_p, _c.c_int32, _c.POINTER(_c.c_int32), _c.c_size_t, _c.POINTER(_c.c_size_t))
llama_state_seq_get_size_ext = _Function("llama_state_seq_get_size_ext", _c.c_size_t, _c.POINTER(llama_context), _c.c_int32, _c.c_uint32)
llama_state_seq_get_data_ext = _Function("llama_state_seq_get_data_ext", _c.c_size_t, _c.POINTER(llama_context), _c.POINTER(_c.c_uint8), _c.c_size_t, _c.c_int32, _c.c_uint32)
llama_state_seq_set_data_ext = _Function("llama_state_seq_set_data_ext", _c.c_size_t, _c.POINTER(llama_context), _c.POINTER(_c.c_uint8), _c.c_size_t, _c.c_int32, _c.c_uint32)
llama_batch_get_one = _Function("llama_batch_get_one", llama_batch, _c.POINTER(_c.c_int32), _c.c_int32)
llama_batch_init = _Function("llama_batch_init", llama_batch, _c.c_int32, _c.c_int32, _c.c_int32)
llama_batch_free = _Function("llama_batch_free", None, llama_batch)
llama_encode = _Function("llama_encode", _c.c_int32, _c.POINTER(llama_context), llama_batch)
llama_decode = _Function("llama_decode", _c.c_int32, _c.POINTER(llama_context), llama_batch)
llama_batch_ext_init = _Function("llama_batch_ext_init", _c.POINTER(llama_batch_ext), _c.POINTER(llama_context))
llama_batch_ext_free = _Function("llama_batch_ext_free", None, _c.POINTER(llama_batch_ext))
llama_batch_ext_clear = _Function("llama_batch_ext_clear", None, _c.POINTER(llama_batch_ext))
llama_batch_ext_add = _Function("llama_batch_ext_add", _c.c_int32, _c.POINTER(llama_batch_ext), _c.c_int32)
llama_batch_ext_add_token = _Function("llama_batch_ext_add_token", _c.c_int32, _c.POINTER(llama_batch_ext), _c.c_int32, _c.c_int32)
llama_batch_ext_add_embd = _Function("llama_batch_ext_add_embd", _c.c_int32, _c.POINTER(llama_batch_ext), _c.c_int32, llama_embd)
llama_batch_ext_add_seq = _Function("llama_batch_ext_add_seq", _c.c_bool, _c.POINTER(llama_batch_ext), _c.c_int32, _c.c_int32)
llama_batch_ext_set_embd_token = _Function("llama_batch_ext_set_embd_token", _c.c_bool, _c.POINTER(llama_batch_ext), _c.c_int32, llama_embd)
llama_batch_ext_set_embd_state = _Function("llama_batch_ext_set_embd_state", _c.c_bool, _c.POINTER(llama_batch_ext), _c.c_int32, llama_embd)
llama_batch_ext_add_embd_row = _Function("llama_batch_ext_add_embd_row", _c.c_int32, _c.POINTER(llama_batch_ext), _c.c_int32, _c.c_int32)
llama_batch_ext_set_embd_state_row = _Function("llama_batch_ext_set_embd_state_row", _c.c_bool, _c.POINTER(llama_batch_ext), _c.c_int32, _c.c_int32)
llama_batch_ext_set_output_embd = _Function("llama_batch_ext_set_output_embd", _c.c_bool, _c.POINTER(llama_batch_ext), _c.c_int32, _c.c_bool)
llama_batch_ext_set_output_logits = _Function("llama_batch_ext_set_output_logits", _c.c_bool, _c.POINTER(llama_batch_ext), _c.c_int32, _c.c_bool)
llama_batch_ext_set_pos = _Function("llama_batch_ext_set_pos", _c.c_bool, _c.POINTER(llama_batch_ext), _c.c_int32, _c.POINTER(_c.c_int32))
llama_process = _Function("llama_process", _c.c_int32, _c.POINTER(llama_context), _c.c_int, _c.POINTER(llama_batch_ext))
llama_set_n_threads = _Function("llama_set_n_threads", None, _c.POINTER(llama_context), _c.c_int32, _c.c_int32)
llama_n_threads = _Function("llama_n_threads", _c.c_int32, _c.POINTER(llama_context))
llama_n_threads_batch = _Function("llama_n_threads_batch", _c.c_int32, _c.POINTER(llama_context))
llama_set_embeddings = _Function("llama_set_embeddings", None, _c.POINTER(llama_context), _c.c_bool)
llama_set_causal_attn = _Function("llama_set_causal_attn", None, _c.POINTER(llama_context), _c.c_bool)
llama_get_causal_attn = _Function("llama_get_causal_attn", _c.c_bool, _c.POINTER(llama_context))
llama_set_abort_callback = _Function("llama_set_abort_callback", None, _c.POINTER(llama_context), ggml_abort_callback, _c.c_void_p)
llama_synchronize = _Function("llama_synchronize", None, _c.POINTER(llama_context))
llama_get_logits = _Function("llama_get_logits", _c.POINTER(_c.c_float), _c.POINTER(llama_context))
llama_get_logits_ith = _Function("llama_get_logits_ith", _c.POINTER(_c.c_float), _c.POINTER(llama_context), _c.c_int32)
llama_get_embeddings = _Function("llama_get_embeddings", _c.POINTER(_c.c_float), _c.POINTER(llama_context))
llama_get_embeddings_ith = _Function("llama_get_embeddings_ith", _c.POINTER(_c.c_float), _c.POINTER(llama_context), _c.c_int32)
llama_get_embeddings_seq = _Function("llama_get_embeddings_seq", _c.POINTER(_c.c_float), _c.POINTER(llama_context), _c.c_int32)
llama_set_embeddings_nextn = _Function("llama_set_embeddings_nextn", None, _c.POINTER(llama_context), _c.c_bool, _c.c_bool)
llama_set_nextn_layer_offset = _Function("llama_set_nextn_layer_offset", None, _c.POINTER(llama_context), _c.c_int32)
llama_get_embeddings_nextn = _Function("llama_get_embeddings_nextn", _c.POINTER(_c.c_float), _c.POINTER(llama_context))
llama_get_embeddings_nextn_ith = _Function("llama_get_embeddings_nextn_ith", _c.POINTER(_c.c_float), _c.POINTER(llama_context), _c.c_int32)
llama_set_embeddings_layer_inp = _Function("llama_set_embeddings_layer_inp", None, _c.POINTER(llama_context), _c.c_uint32, _c.c_bool)
llama_get_embeddings_layer_inp = _Function("llama_get_embeddings_layer_inp", _c.POINTER(_c.c_float), _c.POINTER(llama_context), _c.c_uint32)
llama_set_embeddings_layer_inp_dev = _Function("llama_set_embeddings_layer_inp_dev", None, _c.POINTER(llama_context), _c.c_bool)
llama_supports_embd_row = _Function("llama_supports_embd_row", _c.c_bool, _c.POINTER(llama_context))
llama_set_embeddings_nextn_dev = _Function("llama_set_embeddings_nextn_dev", _c.c_bool, _c.POINTER(llama_context), _c.c_bool)
llama_get_embeddings_nextn_rows = _Function("llama_get_embeddings_nextn_rows", _c.c_bool, _c.POINTER(llama_context), _c.c_int64, _c.c_int64, _c.POINTER(_c.c_float))
llama_set_embeddings_nextn_rows = _Function("llama_set_embeddings_nextn_rows", _c.c_bool, _c.POINTER(llama_context), _c.c_int64, _c.c_int64, _c.POINTER(_c.c_float))
llama_set_ctx_state_src = _Function("llama_set_ctx_state_src", _c.c_bool, _c.POINTER(llama_context), _c.POINTER(llama_context))
llama_get_ctx_other = _Function("llama_get_ctx_other", _c.POINTER(llama_context), _c.POINTER(llama_context))
llama_get_sampled_token_ith = _Function("llama_get_sampled_token_ith", _c.c_int32, _c.POINTER(llama_context), _c.c_int32)
llama_get_sampled_probs_ith = _Function("llama_get_sampled_probs_ith", _c.POINTER(_c.c_float), _c.POINTER(llama_context), _c.c_int32)
llama_get_sampled_probs_count_ith = _Function("llama_get_sampled_probs_count_ith", _c.c_uint32, _c.POINTER(llama_context), _c.c_int32)
llama_get_sampled_logits_ith = _Function("llama_get_sampled_logits_ith", _c.POINTER(_c.c_float), _c.POINTER(llama_context), _c.c_int32)
llama_get_sampled_logits_count_ith = _Function("llama_get_sampled_logits_count_ith", _c.c_uint32, _c.POINTER(llama_context), _c.c_int32)
llama_get_sampled_candidates_ith = _Function("llama_get_sampled_candidates_ith", _c.POINTER(_c.c_int32), _c.POINTER(llama_context), _c.c_int32)
llama_get_sampled_candidates_count_ith = _Function("llama_get_sampled_candidates_count_ith", _c.c_uint32, _c.POINTER(llama_context), _c.c_int32)
llama_vocab_get_text = _Function("llama_vocab_get_text", _c.c_char_p, _c.POINTER(llama_vocab), _c.c_int32)
llama_vocab_get_score = _Function("llama_vocab_get_score", _c.c_float, _c.POINTER(llama_vocab), _c.c_int32)
llama_vocab_get_attr = _Function("llama_vocab_get_attr", _c.c_int, _c.POINTER(llama_vocab), _c.c_int32)
llama_vocab_is_eog = _Function("llama_vocab_is_eog", _c.c_bool, _c.POINTER(llama_vocab), _c.c_int32)
llama_vocab_is_control = _Function("llama_vocab_is_control", _c.c_bool, _c.POINTER(llama_vocab), _c.c_int32)
llama_vocab_bos = _Function("llama_vocab_bos", _c.c_int32, _c.POINTER(llama_vocab))
llama_vocab_eos = _Function("llama_vocab_eos", _c.c_int32, _c.POINTER(llama_vocab))
llama_vocab_eot = _Function("llama_vocab_eot", _c.c_int32, _c.POINTER(llama_vocab))
llama_vocab_sep = _Function("llama_vocab_sep", _c.c_int32, _c.POINTER(llama_vocab))
llama_vocab_nl = _Function("llama_vocab_nl", _c.c_int32, _c.POINTER(llama_vocab))
llama_vocab_pad = _Function("llama_vocab_pad", _c.c_int32, _c.POINTER(llama_vocab))
llama_vocab_mask = _Function("llama_vocab_mask", _c.c_int32, _c.POINTER(llama_vocab))
llama_vocab_get_add_bos = _Function("llama_vocab_get_add_bos", _c.c_bool, _c.POINTER(llama_vocab))
llama_vocab_get_add_eos = _Function("llama_vocab_get_add_eos", _c.c_bool, _c.POINTER(llama_vocab))
llama_vocab_get_add_sep = _Function("llama_vocab_get_add_sep", _c.c_bool, _c.POINTER(llama_vocab))
llama_vocab_get_suppress_tokens = _Function("llama_vocab_get_suppress_tokens", _c.POINTER(_c.c_int32), _c.POINTER(llama_vocab), _c.POINTER(_c.c_int32))
llama_vocab_fim_pre = _Function("llama_vocab_fim_pre", _c.c_int32, _c.POINTER(llama_vocab))
llama_vocab_fim_suf = _Function("llama_vocab_fim_suf", _c.c_int32, _c.POINTER(llama_vocab))
llama_vocab_fim_mid = _Function("llama_vocab_fim_mid", _c.c_int32, _c.POINTER(llama_vocab))
llama_vocab_fim_pad = _Function("llama_vocab_fim_pad", _c.c_int32, _c.POINTER(llama_vocab))
llama_vocab_fim_rep = _Function("llama_vocab_fim_rep", _c.c_int32, _c.POINTER(llama_vocab))
llama_vocab_fim_sep = _Function("llama_vocab_fim_sep", _c.c_int32, _c.POINTER(llama_vocab))
llama_tokenize = _Function("llama_tokenize", _c.c_int32, _c.POINTER(llama_vocab), _c.c_char_p, _c.c_int32, _c.POINTER(_c.c_int32), _c.c_int32, _c.c_bool, _c.c_bool)
llama_token_to_piece = _Function("llama_token_to_piece", _c.c_int32, _c.POINTER(llama_vocab), _c.c_int32, _c.POINTER(_c.c_char), _c.c_int32, _c.c_int32, _c.c_bool)
llama_detokenize = _Function("llama_detokenize", _c.c_int32, _c.POINTER(llama_vocab), _c.POINTER(_c.c_int32), _c.c_int32, _c.POINTER(_c.c_char), _c.c_int32, _c.c_bool, _c.c_bool)
llama_chat_apply_template = _Function("llama_chat_apply_template", _c.c_int32, _c.c_char_p, _c.POINTER(llama_chat_message), _c.c_size_t, _c.c_bool, _c.POINTER(_c.c_char), _c.c_int32)
llama_chat_builtin_templates = _Function("llama_chat_builtin_templates", _c.c_int32, _c.POINTER(_c.c_char_p), _c.c_size_t)
llama_set_sampler = _Function("llama_set_sampler", _c.c_bool, _c.POINTER(llama_context), _c.c_int32, _c.POINTER(llama_sampler))
llama_sampler_init = _Function("llama_sampler_init", _c.POINTER(llama_sampler), _c.POINTER(llama_sampler_i), _c.c_void_p)
llama_sampler_name = _Function("llama_sampler_name", _c.c_char_p, _c.POINTER(llama_sampler))
llama_sampler_accept = _Function("llama_sampler_accept", None, _c.POINTER(llama_sampler), _c.c_int32)
llama_sampler_apply = _Function("llama_sampler_apply", None, _c.POINTER(llama_sampler), _c.POINTER(llama_token_data_array))
llama_sampler_reset = _Function("llama_sampler_reset", None, _c.POINTER(llama_sampler))
llama_sampler_clone = _Function("llama_sampler_clone", _c.POINTER(llama_sampler), _c.POINTER(llama_sampler))
llama_sampler_copy = _Function("llama_sampler_copy", None, _c.POINTER(llama_sampler), _c.POINTER(llama_sampler))
llama_sampler_free = _Function("llama_sampler_free", None, _c.POINTER(llama_sampler))
llama_sampler_chain_init = _Function("llama_sampler_chain_init", _c.POINTER(llama_sampler), llama_sampler_chain_params)
llama_sampler_chain_add = _Function("llama_sampler_chain_add", None, _c.POINTER(llama_sampler), _c.POINTER(llama_sampler))
llama_sampler_chain_get = _Function("llama_sampler_chain_get", _c.POINTER(llama_sampler), _c.POINTER(llama_sampler), _c.c_int32)
llama_sampler_chain_n = _Function("llama_sampler_chain_n", _c.c_int32, _c.POINTER(llama_sampler))
llama_sampler_chain_remove = _Function("llama_sampler_chain_remove", _c.POINTER(llama_sampler), _c.POINTER(llama_sampler), _c.c_int32)
llama_sampler_init_greedy = _Function("llama_sampler_init_greedy", _c.POINTER(llama_sampler))
llama_sampler_init_dist = _Function("llama_sampler_init_dist", _c.POINTER(llama_sampler), _c.c_uint32)
llama_sampler_init_top_k = _Function("llama_sampler_init_top_k", _c.POINTER(llama_sampler), _c.c_int32)
llama_sampler_init_top_p = _Function("llama_sampler_init_top_p", _c.POINTER(llama_sampler), _c.c_float, _c.c_size_t)
llama_sampler_init_min_p = _Function("llama_sampler_init_min_p", _c.POINTER(llama_sampler), _c.c_float, _c.c_size_t)
llama_sampler_init_typical = _Function("llama_sampler_init_typical", _c.POINTER(llama_sampler), _c.c_float, _c.c_size_t)
llama_sampler_init_temp = _Function("llama_sampler_init_temp", _c.POINTER(llama_sampler), _c.c_float)
llama_sampler_init_temp_ext = _Function("llama_sampler_init_temp_ext", _c.POINTER(llama_sampler), _c.c_float, _c.c_float, _c.c_float)
llama_sampler_init_xtc = _Function("llama_sampler_init_xtc", _c.POINTER(llama_sampler), _c.c_float, _c.c_float, _c.c_size_t, _c.c_uint32)
llama_sampler_init_top_n_sigma = _Function("llama_sampler_init_top_n_sigma", _c.POINTER(llama_sampler), _c.c_float)
llama_sampler_init_mirostat = _Function("llama_sampler_init_mirostat", _c.POINTER(llama_sampler), _c.c_int32, _c.c_uint32, _c.c_float, _c.c_float, _c.c_int32)
llama_sampler_init_mirostat_v2 = _Function("llama_sampler_init_mirostat_v2", _c.POINTER(llama_sampler), _c.c_uint32, _c.c_float, _c.c_float)
llama_sampler_init_grammar = _Function("llama_sampler_init_grammar", _c.POINTER(llama_sampler), _c.POINTER(llama_vocab), _c.c_char_p, _c.c_char_p)
llama_sampler_init_grammar_lazy_patterns = _Function("llama_sampler_init_grammar_lazy_patterns", _c.POINTER(llama_sampler), _c.POINTER(llama_vocab), _c.c_char_p, _c.c_char_p, _c.POINTER(_c.c_char_p), _c.c_size_t, _c.POINTER(_c.c_int32), _c.c_size_t)
llama_sampler_init_penalties = _Function("llama_sampler_init_penalties", _c.POINTER(llama_sampler), _c.c_int32, _c.c_int32, _c.c_float, _c.c_float, _c.c_float)
llama_sampler_init_dry = _Function("llama_sampler_init_dry", _c.POINTER(llama_sampler), _c.POINTER(llama_vocab), _c.c_float, _c.c_float, _c.c_int32, _c.c_int32, _c.POINTER(_c.c_char_p), _c.c_size_t)
llama_sampler_init_adaptive_p = _Function("llama_sampler_init_adaptive_p", _c.POINTER(llama_sampler), _c.c_float, _c.c_float, _c.c_uint32)
llama_sampler_init_logit_bias = _Function("llama_sampler_init_logit_bias", _c.POINTER(llama_sampler), _c.c_int32, _c.c_int32, _c.POINTER(llama_logit_bias))
llama_sampler_init_infill = _Function("llama_sampler_init_infill", _c.POINTER(llama_sampler), _c.POINTER(llama_vocab))
llama_sampler_get_seed = _Function("llama_sampler_get_seed", _c.c_uint32, _c.POINTER(llama_sampler))
llama_sampler_sample = _Function("llama_sampler_sample", _c.c_int32, _c.POINTER(llama_sampler), _c.POINTER(llama_context), _c.c_int32)
llama_split_path = _Function("llama_split_path", _c.c_int32, _c.POINTER(_c.c_char), _c.c_size_t, _c.c_char_p, _c.c_int32, _c.c_int32)
llama_split_prefix = _Function("llama_split_prefix", _c.c_int32, _c.POINTER(_c.c_char), _c.c_size_t, _c.c_char_p, _c.c_int32, _c.c_int32)
llama_print_system_info = _Function("llama_print_system_info", _c.c_char_p)
llama_log_get = _Function("llama_log_get", None, _c.POINTER(ggml_log_callback), _c.POINTER(_c.c_void_p))
llama_log_set = _Function("llama_log_set", None, ggml_log_callback, _c.c_void_p)
llama_perf_context = _Function("llama_perf_context", llama_perf_context_data, _c.POINTER(llama_context))
llama_perf_context_print = _Function("llama_perf_context_print", None, _c.POINTER(llama_context))
llama_perf_context_reset = _Function("llama_perf_context_reset", None, _c.POINTER(llama_context))
llama_perf_sampler = _Function("llama_perf_sampler", llama_perf_sampler_data, _c.POINTER(llama_sampler))
llama_perf_sampler_print = _Function("llama_perf_sampler_print", None, _c.POINTER(llama_sampler))
llama_perf_sampler_reset = _Function("llama_perf_sampler_reset", None, _c.POINTER(llama_sampler))
llama_opt_param_filter_all = _Function("llama_opt_param_filter_all", _c.c_bool, _c.POINTER(ggml_tensor), _c.c_void_p)
llama_opt_init = _Function("llama_opt_init", None, _c.POINTER(llama_context), _c.POINTER(llama_model), llama_opt_params)
llama_opt_epoch = _Function("llama_opt_epoch", None, _c.POINTER(llama_context), _c.POINTER(ggml_opt_dataset), _c.POINTER(ggml_opt_result), _c.POINTER(ggml_opt_result), _c.c_int64, ggml_opt_epoch_callback, ggml_opt_epoch_callback)
mtmd_default_marker = _Function("mtmd_default_marker", _c.c_char_p)
mtmd_context_params_default = _Function("mtmd_context_params_default", mtmd_context_params)
mtmd_init_from_file = _Function("mtmd_init_from_file", _c.POINTER(mtmd_context), _c.c_char_p, _c.POINTER(llama_model), mtmd_context_params)
mtmd_free = _Function("mtmd_free", None, _c.POINTER(mtmd_context))
mtmd_decode_use_non_causal = _Function("mtmd_decode_use_non_causal", _c.c_bool, _c.POINTER(mtmd_context), _c.POINTER(mtmd_input_chunk))
mtmd_decode_use_mrope = _Function("mtmd_decode_use_mrope", _c.c_bool, _c.POINTER(mtmd_context))
mtmd_support_vision = _Function("mtmd_support_vision", _c.c_bool, _c.POINTER(mtmd_context))
mtmd_support_audio = _Function("mtmd_support_audio", _c.c_bool, _c.POINTER(mtmd_context))
mtmd_get_audio_sample_rate = _Function("mtmd_get_audio_sample_rate", _c.c_int32, _c.POINTER(mtmd_context))
mtmd_get_video_config = _Function("mtmd_get_video_config", mtmd_video_config, _c.POINTER(mtmd_context), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_float)
mtmd_get_marker = _Function("mtmd_get_marker", _c.c_char_p, _c.POINTER(mtmd_context))
mtmd_bitmap_init = _Function("mtmd_bitmap_init", _c.POINTER(mtmd_bitmap), _c.c_uint32, _c.c_uint32, _c.POINTER(_c.c_uint8))
mtmd_bitmap_init_from_audio = _Function("mtmd_bitmap_init_from_audio", _c.POINTER(mtmd_bitmap), _c.c_size_t, _c.POINTER(_c.c_float))
mtmd_bitmap_get_nx = _Function("mtmd_bitmap_get_nx", _c.c_uint32, _c.POINTER(mtmd_bitmap))
mtmd_bitmap_get_ny = _Function("mtmd_bitmap_get_ny", _c.c_uint32, _c.POINTER(mtmd_bitmap))
mtmd_bitmap_get_data = _Function("mtmd_bitmap_get_data", _c.POINTER(_c.c_uint8), _c.POINTER(mtmd_bitmap))
mtmd_bitmap_get_n_bytes = _Function("mtmd_bitmap_get_n_bytes", _c.c_size_t, _c.POINTER(mtmd_bitmap))
mtmd_bitmap_is_audio = _Function("mtmd_bitmap_is_audio", _c.c_bool, _c.POINTER(mtmd_bitmap))
mtmd_bitmap_is_voice = _Function("mtmd_bitmap_is_voice", _c.c_bool, _c.POINTER(mtmd_bitmap))
mtmd_bitmap_free = _Function("mtmd_bitmap_free", None, _c.POINTER(mtmd_bitmap))
mtmd_bitmap_get_id = _Function("mtmd_bitmap_get_id", _c.c_char_p, _c.POINTER(mtmd_bitmap))
mtmd_bitmap_set_id = _Function("mtmd_bitmap_set_id", None, _c.POINTER(mtmd_bitmap), _c.c_char_p)
mtmd_bitmap_set_mergeable = _Function("mtmd_bitmap_set_mergeable", None, _c.POINTER(mtmd_bitmap), _c.c_bool)
mtmd_bitmap_set_is_video = _Function("mtmd_bitmap_set_is_video", None, _c.POINTER(mtmd_bitmap), _c.c_bool)
mtmd_bitmap_set_transcript = _Function("mtmd_bitmap_set_transcript", None, _c.POINTER(mtmd_bitmap), _c.c_char_p)
mtmd_bitmap_init_lazy = _Function("mtmd_bitmap_init_lazy", _c.POINTER(mtmd_bitmap), _c.POINTER(mtmd_context), _c.c_char_p, _c.c_void_p, mtmd_bitmap_lazy_callback)
mtmd_input_chunks_init = _Function("mtmd_input_chunks_init", _c.POINTER(mtmd_input_chunks))
mtmd_input_chunks_size = _Function("mtmd_input_chunks_size", _c.c_size_t, _c.POINTER(mtmd_input_chunks))
mtmd_input_chunks_get = _Function("mtmd_input_chunks_get", _c.POINTER(mtmd_input_chunk), _c.POINTER(mtmd_input_chunks), _c.c_size_t)
mtmd_input_chunks_free = _Function("mtmd_input_chunks_free", None, _c.POINTER(mtmd_input_chunks))
mtmd_input_chunk_get_type = _Function("mtmd_input_chunk_get_type", _c.c_int, _c.POINTER(mtmd_input_chunk))
mtmd_input_chunk_get_tokens_text = _Function("mtmd_input_chunk_get_tokens_text", _c.POINTER(_c.c_int32), _c.POINTER(mtmd_input_chunk), _c.POINTER(_c.c_size_t))
mtmd_input_chunk_get_tokens_image = _Function("mtmd_input_chunk_get_tokens_image", _c.POINTER(mtmd_image_tokens), _c.POINTER(mtmd_input_chunk))
mtmd_input_chunk_get_n_tokens = _Function("mtmd_input_chunk_get_n_tokens", _c.c_size_t, _c.POINTER(mtmd_input_chunk))
mtmd_input_chunk_get_id = _Function("mtmd_input_chunk_get_id", _c.c_char_p, _c.POINTER(mtmd_input_chunk))
mtmd_input_chunk_get_n_pos = _Function("mtmd_input_chunk_get_n_pos", _c.c_int32, _c.POINTER(mtmd_input_chunk))
mtmd_input_chunk_copy = _Function("mtmd_input_chunk_copy", _c.POINTER(mtmd_input_chunk), _c.POINTER(mtmd_input_chunk))
mtmd_input_chunk_free = _Function("mtmd_input_chunk_free", None, _c.POINTER(mtmd_input_chunk))
mtmd_input_chunk_get_placeholder = _Function("mtmd_input_chunk_get_placeholder", _c.POINTER(mtmd_input_chunk), _c.POINTER(mtmd_input_chunk))
mtmd_input_chunk_save = _Function("mtmd_input_chunk_save", _c.c_int32, _c.POINTER(mtmd_input_chunk), _c.POINTER(_c.c_char), _c.c_size_t, _c.POINTER(_c.c_size_t))
mtmd_input_chunk_load = _Function("mtmd_input_chunk_load", _c.POINTER(mtmd_input_chunk), _c.c_char_p, _c.c_size_t)
mtmd_image_tokens_get_n_tokens = _Function("mtmd_image_tokens_get_n_tokens", _c.c_size_t, _c.POINTER(mtmd_image_tokens))
mtmd_image_tokens_get_id = _Function("mtmd_image_tokens_get_id", _c.c_char_p, _c.POINTER(mtmd_image_tokens))
mtmd_image_tokens_get_n_pos = _Function("mtmd_image_tokens_get_n_pos", _c.c_int32, _c.POINTER(mtmd_image_tokens))
mtmd_image_tokens_get_nx = _Function("mtmd_image_tokens_get_nx", _c.c_size_t, _c.POINTER(mtmd_image_tokens))
mtmd_image_tokens_get_ny = _Function("mtmd_image_tokens_get_ny", _c.c_size_t, _c.POINTER(mtmd_image_tokens))
mtmd_image_tokens_get_decoder_pos = _Function("mtmd_image_tokens_get_decoder_pos", mtmd_decoder_pos, _c.POINTER(mtmd_image_tokens), _c.c_int32, _c.c_size_t)
mtmd_tokenize = _Function("mtmd_tokenize", _c.c_int32, _c.POINTER(mtmd_context), _c.POINTER(mtmd_input_chunks), _c.POINTER(mtmd_input_text), _c.POINTER(_c.POINTER(mtmd_bitmap)), _c.c_size_t)
mtmd_tokenize_from_parts = _Function("mtmd_tokenize_from_parts", _c.c_int32, _c.POINTER(mtmd_context), _c.POINTER(mtmd_input_chunks), _c.POINTER(_c.POINTER(mtmd_input_part)), _c.c_size_t, _c.c_bool)
mtmd_encode = _Function("mtmd_encode", _c.c_int32, _c.POINTER(mtmd_context), _c.POINTER(mtmd_image_tokens))
mtmd_encode_chunk = _Function("mtmd_encode_chunk", _c.c_int32, _c.POINTER(mtmd_context), _c.POINTER(mtmd_input_chunk))
mtmd_get_output_embd = _Function("mtmd_get_output_embd", _c.POINTER(_c.c_float), _c.POINTER(mtmd_context))
mtmd_batch_init = _Function("mtmd_batch_init", _c.POINTER(mtmd_batch), _c.POINTER(mtmd_context))
mtmd_batch_free = _Function("mtmd_batch_free", None, _c.POINTER(mtmd_batch))
mtmd_batch_add_chunk = _Function("mtmd_batch_add_chunk", _c.c_int32, _c.POINTER(mtmd_batch), _c.POINTER(mtmd_input_chunk))
mtmd_batch_encode = _Function("mtmd_batch_encode", _c.c_int32, _c.POINTER(mtmd_batch))
mtmd_batch_get_output_embd = _Function("mtmd_batch_get_output_embd", _c.POINTER(_c.c_float), _c.POINTER(mtmd_batch), _c.POINTER(mtmd_input_chunk))
mtmd_log_set = _Function("mtmd_log_set", None, ggml_log_callback, _c.c_void_p)
mtmd_get_cap_from_file = _Function("mtmd_get_cap_from_file", mtmd_caps, _c.c_char_p)
mtmd_support_audio_stream = _Function("mtmd_support_audio_stream", _c.c_bool, _c.POINTER(mtmd_context))
mtmd_audio_stream_params_default = _Function("mtmd_audio_stream_params_default", mtmd_audio_stream_params)
mtmd_audio_stream_init = _Function("mtmd_audio_stream_init", _c.POINTER(mtmd_audio_stream), _c.POINTER(mtmd_context), mtmd_audio_stream_params)
mtmd_audio_stream_free = _Function("mtmd_audio_stream_free", None, _c.POINTER(mtmd_audio_stream))
mtmd_audio_stream_push = _Function("mtmd_audio_stream_push", _c.c_int32, _c.POINTER(mtmd_audio_stream), _c.POINTER(_c.c_float), _c.c_size_t)
mtmd_audio_stream_flush = _Function("mtmd_audio_stream_flush", _c.c_int32, _c.POINTER(mtmd_audio_stream), _c.c_bool)
mtmd_audio_stream_step = _Function("mtmd_audio_stream_step", _c.c_int32, _c.POINTER(mtmd_audio_stream), _c.c_int32)
mtmd_audio_stream_get_output_embd = _Function("mtmd_audio_stream_get_output_embd", _c.POINTER(_c.c_float), _c.POINTER(mtmd_audio_stream))
mtmd_audio_stream_is_seq_start = _Function("mtmd_audio_stream_is_seq_start", _c.c_bool, _c.POINTER(mtmd_audio_stream))
mtmd_audio_stream_get_n_rows = _Function("mtmd_audio_stream_get_n_rows", _c.c_int64, _c.POINTER(mtmd_audio_stream))
mtmd_audio_stream_get_n_rows_flushed = _Function("mtmd_audio_stream_get_n_rows_flushed", _c.c_int64, _c.POINTER(mtmd_audio_stream))
mtmd_gen_audio_get_info = _Function("mtmd_gen_audio_get_info", mtmd_gen_audio_info, _c.POINTER(mtmd_context))
mtmd_gen_audio_read_tensor = _Function("mtmd_gen_audio_read_tensor", _c.c_size_t, _c.POINTER(mtmd_context), _c.c_char_p, _c.POINTER(_c.c_float), _c.c_size_t)
mtmd_gen_audio_voice_name = _Function("mtmd_gen_audio_voice_name", _c.c_char_p, _c.POINTER(mtmd_context), _c.c_int32)
mtmd_gen_audio_g2p = _Function("mtmd_gen_audio_g2p", _c.c_int32, _c.POINTER(mtmd_context), _c.c_char_p, _c.POINTER(_c.c_char), _c.c_size_t)
mtmd_gen_audio_get_voice = _Function("mtmd_gen_audio_get_voice", _c.POINTER(mtmd_bitmap), _c.POINTER(mtmd_context), _c.c_char_p)
mtmd_gen_state_params_default = _Function("mtmd_gen_state_params_default", mtmd_gen_state_params)
mtmd_gen_state_init = _Function("mtmd_gen_state_init", _c.POINTER(mtmd_gen_state), _c.POINTER(mtmd_context), mtmd_gen_state_params)
mtmd_gen_state_free = _Function("mtmd_gen_state_free", None, _c.POINTER(mtmd_gen_state))
mtmd_gen_state_reset = _Function("mtmd_gen_state_reset", None, _c.POINTER(mtmd_gen_state))
mtmd_gen_state_set_ref = _Function("mtmd_gen_state_set_ref", _c.c_int32, _c.POINTER(mtmd_context), _c.POINTER(mtmd_gen_state))
mtmd_gen_state_get_ref_codes = _Function("mtmd_gen_state_get_ref_codes", _c.POINTER(_c.c_int32), _c.POINTER(mtmd_gen_state), _c.POINTER(_c.c_size_t))
mtmd_gen_inp_default = _Function("mtmd_gen_inp_default", mtmd_gen_inp, _c.POINTER(mtmd_context))
mtmd_gen_audio_process = _Function("mtmd_gen_audio_process", _c.c_int32, _c.POINTER(mtmd_context), _c.POINTER(mtmd_gen_state), _c.POINTER(mtmd_gen_inp), _c.POINTER(mtmd_gen_out))
mtmd_test_create_input_chunks = _Function("mtmd_test_create_input_chunks", _c.POINTER(mtmd_input_chunks))
mtmd_helper_video_init_params_default = _Function("mtmd_helper_video_init_params_default", mtmd_helper_video_init_params)
mtmd_helper_init_opt_default = _Function("mtmd_helper_init_opt_default", mtmd_helper_init_opt)
mtmd_helper_log_set = _Function("mtmd_helper_log_set", None, ggml_log_callback, _c.c_void_p)
mtmd_helper_bitmap_init_from_file = _Function("mtmd_helper_bitmap_init_from_file", mtmd_helper_bitmap_wrapper, _c.POINTER(mtmd_context), _c.c_char_p, _c.c_bool, mtmd_helper_init_opt)
mtmd_helper_bitmap_init_from_buf = _Function("mtmd_helper_bitmap_init_from_buf", mtmd_helper_bitmap_wrapper, _c.POINTER(mtmd_context), _c.POINTER(_c.c_uint8), _c.c_size_t, _c.c_bool, mtmd_helper_init_opt)
mtmd_helper_get_media_meta = _Function("mtmd_helper_get_media_meta", _c.c_int32, _c.POINTER(_c.c_uint8), _c.c_size_t, mtmd_helper_init_opt, _c.POINTER(mtmd_helper_media_meta))
mtmd_helper_resampler_init = _Function("mtmd_helper_resampler_init", _c.POINTER(mtmd_helper_resampler), _c.c_int32, _c.c_int32)
mtmd_helper_resampler_free = _Function("mtmd_helper_resampler_free", None, _c.POINTER(mtmd_helper_resampler))
mtmd_helper_resampler_process = _Function("mtmd_helper_resampler_process", _c.c_int64, _c.POINTER(mtmd_helper_resampler), _c.POINTER(_c.c_float), _c.c_size_t, _c.POINTER(_c.POINTER(_c.c_float)))
mtmd_helper_get_n_tokens = _Function("mtmd_helper_get_n_tokens", _c.c_size_t, _c.POINTER(mtmd_input_chunks))
mtmd_helper_get_n_pos = _Function("mtmd_helper_get_n_pos", _c.c_int32, _c.POINTER(mtmd_input_chunks))
mtmd_helper_image_get_decoder_pos = _Function("mtmd_helper_image_get_decoder_pos", None, _c.POINTER(mtmd_image_tokens), _c.c_int32, _c.POINTER(mtmd_decoder_pos))
mtmd_helper_eval_chunks = _Function("mtmd_helper_eval_chunks", _c.c_int32, _c.POINTER(mtmd_context), _c.POINTER(llama_context), _c.POINTER(mtmd_input_chunks), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_bool, _c.POINTER(_c.c_int32))
mtmd_helper_eval_chunk_single = _Function("mtmd_helper_eval_chunk_single", _c.c_int32, _c.POINTER(mtmd_context), _c.POINTER(llama_context), _c.POINTER(mtmd_input_chunk), _c.c_int32, _c.c_int32, _c.c_int32, _c.c_bool, _c.POINTER(_c.c_int32))
mtmd_helper_decode_image_chunk = _Function("mtmd_helper_decode_image_chunk", _c.c_int32, _c.POINTER(mtmd_context), _c.POINTER(llama_context), _c.POINTER(mtmd_input_chunk), _c.POINTER(_c.c_float), _c.c_int32, _c.c_int32, _c.c_int32, _c.POINTER(_c.c_int32), mtmd_helper_post_decode_callback, _c.c_void_p)
mtmd_helper_video_init = _Function("mtmd_helper_video_init", _c.POINTER(mtmd_helper_video), _c.POINTER(mtmd_context), _c.c_char_p, mtmd_helper_video_init_params)
mtmd_helper_video_init_from_buf = _Function("mtmd_helper_video_init_from_buf", _c.POINTER(mtmd_helper_video), _c.POINTER(mtmd_context), _c.POINTER(_c.c_uint8), _c.c_size_t, mtmd_helper_video_init_params)
mtmd_helper_video_free = _Function("mtmd_helper_video_free", None, _c.POINTER(mtmd_helper_video))
mtmd_helper_video_get_info = _Function("mtmd_helper_video_get_info", mtmd_helper_video_info, _c.POINTER(mtmd_helper_video))
mtmd_helper_video_read_next = _Function("mtmd_helper_video_read_next", _c.c_int32, _c.POINTER(mtmd_helper_video), _c.POINTER(_c.POINTER(mtmd_bitmap)), _c.POINTER(_c.POINTER(_c.c_char)))
mtmd_helper_get_capabilities = _Function("mtmd_helper_get_capabilities", mtmd_helper_cap, _c.POINTER(llama_model), _c.POINTER(mtmd_context))
mtmd_helper_model_can_chat = _Function("mtmd_helper_model_can_chat", _c.c_bool, _c.POINTER(llama_context), _c.POINTER(mtmd_context))
mtmd_helper_support_video = _Function("mtmd_helper_support_video", _c.c_bool, _c.POINTER(mtmd_context))
mtmd_helper_gen_audio_inp_default = _Function("mtmd_helper_gen_audio_inp_default", mtmd_helper_gen_audio_inp)
mtmd_helper_gen_audio_init = _Function("mtmd_helper_gen_audio_init", _c.POINTER(mtmd_helper_gen_audio), _c.POINTER(llama_context), _c.POINTER(mtmd_context))
mtmd_helper_gen_audio_free = _Function("mtmd_helper_gen_audio_free", None, _c.POINTER(mtmd_helper_gen_audio))
mtmd_helper_gen_audio_reset = _Function("mtmd_helper_gen_audio_reset", None, _c.POINTER(mtmd_helper_gen_audio))
mtmd_helper_gen_audio_max_frames = _Function("mtmd_helper_gen_audio_max_frames", _c.c_int32, _c.POINTER(mtmd_helper_gen_audio))
mtmd_helper_gen_audio_set_input = _Function("mtmd_helper_gen_audio_set_input", _c.c_int32, _c.POINTER(mtmd_helper_gen_audio), _c.POINTER(mtmd_helper_gen_audio_inp))
mtmd_helper_gen_audio_step_prompt = _Function("mtmd_helper_gen_audio_step_prompt", _c.c_int32, _c.POINTER(mtmd_helper_gen_audio), _c.c_int32)
mtmd_helper_gen_audio_step_gen = _Function("mtmd_helper_gen_audio_step_gen", _c.c_int32, _c.POINTER(mtmd_helper_gen_audio), _c.c_int32, _c.POINTER(_c.c_float), _c.POINTER(_c.POINTER(_c.c_float)), _c.POINTER(_c.c_bool))
mtmd_helper_gen_audio_next_is_text = _Function("mtmd_helper_gen_audio_next_is_text", _c.c_bool, _c.POINTER(mtmd_helper_gen_audio))
mtmd_helper_gen_audio_get_logit_bias = _Function("mtmd_helper_gen_audio_get_logit_bias", _c.POINTER(llama_logit_bias), _c.POINTER(mtmd_helper_gen_audio), _c.POINTER(_c.c_size_t))
mtmd_helper_audio_stream_get_logit_bias = _Function("mtmd_helper_audio_stream_get_logit_bias", _c.c_int32, _c.POINTER(mtmd_context), _c.POINTER(llama_model), _c.POINTER(llama_logit_bias), _c.c_int32)
mtmd_helper_gen_audio_get_output = _Function("mtmd_helper_gen_audio_get_output", _c.c_int32, _c.POINTER(mtmd_helper_gen_audio), _c.POINTER(_c.c_int32), _c.POINTER(_c.c_char_p), _c.POINTER(_c.c_size_t), _c.POINTER(_c.c_int64))
mtmd_helper_gen_audio_flush = _Function("mtmd_helper_gen_audio_flush", _c.c_int32, _c.POINTER(mtmd_helper_gen_audio))

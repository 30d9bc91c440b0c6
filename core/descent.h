/* The descent library's one public header. */
#ifndef DESCENT_H
#define DESCENT_H

#define DESCENT_VERSION "0.1.0"

#include "core/base/bytes.h"
#include "core/base/clock.h"
#include "core/base/codec.h"
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/notice.h"
#include "core/base/text.h"
#include "core/features/encoding.h"
#include "core/features/features.h"
#include "core/features/parts.h"
#include "core/features/spellings.h"
#include "core/model/answers.h"
#include "core/model/embedding_arrays.h"
#include "core/model/evaluator.h"
#include "core/model/metrics.h"
#include "core/model/model.h"
#include "core/model/predictor.h"
#include "core/optim/optimizer.h"
#include "core/optim/schedule.h"
#include "core/search/search.h"
#include "core/table/options.h"
#include "core/table/read.h"
#include "core/table/table.h"
#include "core/train/recipe.h"
#include "core/train/trainer.h"

#endif

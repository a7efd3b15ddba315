#pragma once

namespace cleanfold {

/// How an attempt at a fold has ended.
enum class Outcome {
  interrupted,  // it has not ended, or its rank was lost
  done,
  failed,   // for a reason that another attempt would meet again
  crashed,  // or hung: worth another attempt
  stopped,  // with a checkpoint
  moved,    // paused with a checkpoint, to go on where a slot of the same kind falls free
  held,     // by another run, so it has to be waited for
};

}  // namespace cleanfold

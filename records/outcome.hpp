#pragma once

namespace cleanfold::records {

/// How an attempt at a fold has ended.
enum class Outcome {
  interrupted,  // the attempt has not ended, or its rank was lost
  done,
  failed,   // for a reason that another attempt would meet again
  crashed,  // or hung; worth a retry
  stopped,  // with a checkpoint
  moved,    // paused with a checkpoint, to resume on the next free slot of the same kind
  held,     // another run holds the fold's lease, so the fold must wait
};

}  // namespace cleanfold::records

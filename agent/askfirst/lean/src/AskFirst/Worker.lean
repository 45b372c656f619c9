import AskFirst.Worker.Session

/-!
The worker: it holds files with one import header open and answers requests about them.

A request is a line `TOKEN JSON`, and its reply a line that starts with the same token. The line
`cancel` interrupts the request in progress. The worker exits when its input closes, even while busy.
-/

namespace AskFirst
open Lean

/-- Reads requests while the main thread is busy, so that it can cancel one and notice the end. -/
def listen (requests : Std.CloseableChannel (String × IO.CancelToken)) : IO Unit := do
  let mut cancel ← IO.CancelToken.new
  repeat
    match ← (← IO.getStdin).getLine with
    | "" => exitProcess 0
    | "cancel\n" => cancel.set
    | line =>
      cancel ← IO.CancelToken.new
      requests.sync.send (line, cancel)

def serve : IO Unit := do
  initSearchPath (← findSysroot)
  let requests ← Std.CloseableChannel.new
  discard <| IO.asTask (listen requests) .dedicated
  let session ← IO.mkRef ({} : Session)
  let output ← IO.getStdout
  output.putStrLn "ready"
  output.flush
  for (line, cancel) in requests.sync do
    let token := takeLeading line (· != ' ')
    let reply ← try
        dispatchRequest (← IO.ofExcept (Json.parse (dropLeading line (· != ' ')))) cancel session
      catch error => pure (json% { fault: $(toString error) })
    output.putStr s!"\n{token} {reply.compress}\n"
    output.flush

end AskFirst

def main : IO Unit := AskFirst.serve

"""--spider: runs users' own code in the worker. Only a crawl with a spider imports this.

handlers      the extension that gives responses to handlers, and puts what they yield in records
request_hook  the extension that calls `on_request`
login         the extension that runs the login, with the session that login_session gives it
user_code     what the three share: waiting for a call, and what becomes of a task if it fails
pool          the threads on which calls run, and their time limit
event_loop    the same for async handlers
crashes       what a call has raised or where it was stuck, in words
secrets       keeps them out of those words, and out of the stored headers of Follows
"""

from dcrawl._worker.extensions.spider.handlers import ResponseHandlers
from dcrawl._worker.extensions.spider.request_hook import RequestHook

__all__ = ["RequestHook", "ResponseHandlers"]

import os

import work
from fastapi import APIRouter, BackgroundTasks, FastAPI
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

app, shop, users, inner = FastAPI(), FastAPI(), APIRouter(prefix="/users"), APIRouter()

if "MIDDLEWARE" in os.environ:

    @app.middleware("http")
    async def in_a_task_of_its_own(request, call_next):
        return await call_next(request)


@app.get("/small/{key}")
def small(key: str):
    return work.keep_together(256)


@app.post("/large/{key}")
def large(key: str):
    return work.keep_together(1024)


@app.get("/small_async")
async def small_async():
    return await work.keep_in_turns(256)


@app.get("/large_async")
async def large_async():
    return await work.keep_in_turns(1024)


@app.get("/stream")
def stream():
    return StreamingResponse(work.stream(256))


@app.get("/fail")
def fail():
    raise RuntimeError(work.keep(256))


@inner.get("/{key}")
def user(key: str, tasks: BackgroundTasks):
    tasks.add_task(work.keep, 256)


@shop.get("/items/{key}")
def item(key: str):
    return work.keep(256)


users.include_router(inner, prefix="/by")
app.include_router(users, prefix="/v1")
app.mount("/shop/{tenant}", shop)


class Query(BaseModel):
    text: str


@app.post("/rank")
def rank(query: Query):
    return len(work.encode(query.text))


@app.post("/search")
def search(query: Query):
    work.AUDIT.append(work.encode(query.text))


@app.get("/step")
def step():
    import memspy

    memspy.step()

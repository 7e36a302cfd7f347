"""The least that a FastAPI request can cost."""

from fastapi import FastAPI

app = FastAPI()


@app.get("/")
async def empty():
    return {}

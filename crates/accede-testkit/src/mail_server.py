"""A mail server for tests. It prints its port, and runs until its input closes."""

import asyncio
import email.policy
import json
import logging
import ssl
import sys

from aiosmtpd.smtp import SMTP, AuthResult

mode, password, *certificate = sys.argv[1:]


class Handler:
    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 no such user"
        if address.startswith("busy@"):
            return "451 try later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.SMTP)
        record = {
            "recipients": envelope.rcpt_tos,
            "headers": dict(message.items()),
            "body": message.get_content(),
        }
        keep(record)
        if envelope.rcpt_tos[0].startswith("lost@"):
            server.transport.abort()
        return "250 queued"


def keep(record):
    with open("messages.jsonl", "a") as messages:
        print(json.dumps(record), file=messages)


def authenticate(server, session, envelope, mechanism, login):
    return AuthResult(success=login.password.decode() == password, handled=False)


async def main():
    logging.disable()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if certificate:
        context.load_cert_chain(*certificate)
    options = {}
    if mode == "starttls":
        options = {
            "tls_context": context,
            "require_starttls": True,
            "authenticator": authenticate,
            "auth_required": True,
        }
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(Handler(), hostname="localhost", **options),
        "127.0.0.1",
        0,
        ssl=context if mode == "tls" else None,
    )
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())

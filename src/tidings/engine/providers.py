"""How the providers are doing, and the operator's switch."""

from tidings.engine.context import Context
from tidings.engine.presenting import Outlook
from tidings.model.errors import NotFoundError
from tidings.model.views import Page, ProviderView
from tidings.store import nodes


class Providers:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def list(self) -> Page[ProviderView]:
        """In failover order, then those that only other nodes have. Reports are at most a second old."""
        outlook = await self._context.db.read(Outlook.load, self._context)
        return Page([self._view(name, outlook) for name in self._context.routing.fleet.providers()])

    async def pause(self, name: str) -> ProviderView:
        """The channel's next provider takes over, or its work waits without spending attempts."""
        return await self._switch(name, paused=True)

    async def resume(self, name: str) -> ProviderView:
        return await self._switch(name, paused=False)

    async def _switch(self, name: str, *, paused: bool) -> ProviderView:
        if name not in self._context.routing.fleet.providers():
            raise NotFoundError("provider", name)
        await self._context.db.write(nodes.set_paused, name, paused)
        return self._view(name, await self._context.db.read(Outlook.load, self._context))

    def _view(self, name: str, outlook: Outlook) -> ProviderView:
        provider, reports = self._context.routing.fleet.providers()[name], outlook.reports(name)
        return ProviderView(
            name=name,
            route=provider.route,
            status=outlook.status(name),
            last_error=next((report.last_error for report in reports if report.last_error), None),
            in_flight=sum(report.in_flight for report in reports),
            concurrency=provider.concurrency,
            rate=provider.rate,
        )
